"""Records of padding."""

RECORDS = {
    "ConstantPadND": "f(a, (1, -1, 0, 2), 1.5)",
    "ReflectionPad1D ReplicationPad1D": "f(a, (2, 1))",
    "ReflectionPad2D ReplicationPad2D": "f(t, (2, -1, 0, 1))",
    "ReflectionPad3D ReplicationPad3D": "f(t[None], (1, 0, 0, 1, 1, 0))",
    "ReflectionPad1DGrad ReplicationPad1DGrad": "f(a, m, (1, 0))",
    "ReflectionPad2DGrad ReplicationPad2DGrad": "f(a[None], m[None], (1, 0, -1, 1))",
    "ReflectionPad3DGrad ReplicationPad3DGrad": "f(t[None], stack[None], (0, 1, 0, 0, 0, 0))",
}
