"""Records of resizing by PyTorch's rules."""

RECORDS = {
    "UpsampleNearest1D UpsampleLinear1D": "f(a[None], None, (1.6,))",
    "UpsampleNearest1DGrad UpsampleLinear1DGrad": "f(a[None], (1, 3, 3), (4,))",
    "UpsampleNearest2D UpsampleBilinear2D UpsampleBicubic2D": "f(a[None, None], (2, 5))",
    "UpsampleNearest2DGrad UpsampleBilinear2DGrad UpsampleBicubic2DGrad": (
        "f(a[None, None], (1, 1, 2, 5), (3, 4))"
    ),
    "UpsampleNearest3D UpsampleTrilinear3D": "f(t[None, None], (3, 2, 3))",
    "UpsampleNearest3DGrad UpsampleTrilinear3DGrad": "f(t[None, None], (1, 1, 3, 2, 3), (2, 3, 4))",
}
