"""Records of the Resize operators."""

RECORDS = {
    "ResizeNearestNeighbor ResizeNearestNeighborV2": "f(a[None, None], (2, 5), True)",
    "ResizeNearestNeighborGrad ResizeNearestNeighborV2Grad": "f(a[None, None], (2, 5))",
    "ResizeBilinearV2 ResizeBicubic": "f(a[None, None], (2, 5), False, True)",
    "ResizeBilinearGrad ResizeBicubicGrad": "f(a[None, None], m[None, None, :2])",
    "ResizeLinear1D": "f(a[None], (5,))",
    "ResizeLinear1DGrad": "f(a[None], m[None], 'half_pixel')",
    "ResizeD": "f(a[None, :, None], (6,), (1.5,), 'half_pixel')",
}
