"""Records of the linear layer, and of biases."""

RECORDS = {
    "Dense": "f(a, b, u)",
    "BiasAdd": "f(t, u)",
    "BiasAddGrad": "f(t, 'NHWC')",
}
