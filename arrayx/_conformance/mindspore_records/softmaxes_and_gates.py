"""Records of activations that work along an axis."""

RECORDS = {
    "Softmax": "f(a); f(t, (0, 2))",
    "LogSoftmax LogSoftmaxExt GLU Swiglu": "f(a)",
    "SoftmaxBackward LogSoftmaxGrad": "f(a, p)",
    "GluGrad SwigluGrad": "f(b[:, :2], a, 1)",
}
