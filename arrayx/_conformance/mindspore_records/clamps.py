"""Records of the larger or smaller of two values, and of values held within bounds."""

RECORDS = {
    "Maximum Minimum": "f(a, v)",
    "MaximumGrad MinimumGrad": "f(a, v, b)",
    "MaximumGradGrad": "f(a, v, b, w)",
    "ClampScalar InplaceClampScalar": "f(a, -0.5, 0.5)",
    "ClampTensor InplaceClampTensor": "f(a, v, p); f(a, max=v)",
    "NanToNum": "f(a + holes, 1.5)",
}
