"""Records of sampling at the points of a grid."""

RECORDS = {
    "GridSampler2D": "f(a[None, None], q.reshape(1, 1, 2, 2), 'bilinear', 'border')",
    "GridSampler2DGrad": "f(v.reshape(1, 2, 1, 2), t[None], q.reshape(1, 1, 2, 2))",
    "GridSampler3D": "f(t[None, None], q[:3].reshape(1, 1, 1, 1, 3), 'nearest')",
    "GridSampler3DGrad": "f(s.reshape([1] * 5), t[None, None], q[:3].reshape(1, 1, 1, 1, 3))",
}
