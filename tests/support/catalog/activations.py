from ._entries import maps, normal, uniform

X = 3 * normal(3, 4)


def same(operators, call, backward=""):
    maps(operators, f"nn.{call}", f"F.{call}", backward=backward, x=X)


same("ReLU", "relu(x)", "ReluGrad")
same("CeLU", "celu(x, alpha=0.7)")
same("Elu EluExt", "elu(x, alpha=0.7)", "EluGradExt")
same("GeLU", "gelu(x, approximate='tanh')", "GeLUGrad")
same("GeluExt", "gelu(x)", "GeluGradExt")
same("GLU", "glu(x, dim=-1)", "GluGrad")
same("Hardtanh", "hardtanh(x, -1.0, 2.0)", "HardtanhGrad")
same("HShrink", "hardshrink(x, lambd=0.5)", "HShrinkGrad")
same("HSigmoid", "hardsigmoid(x)", "HSigmoidGrad")
same("HSwish", "hardswish(x)", "HSwishGrad")
same("LeakyReLUExt", "leaky_relu(x, negative_slope=0.01)", "LeakyReLUGradExt")
same("LogSigmoid", "logsigmoid(x)", "LogSigmoidGrad")
same("LogSoftmax LogSoftmaxExt", "log_softmax(x, dim=-1)", "LogSoftmaxGrad")
same("MishExt", "mish(x)", "MishGradExt")
same("SeLUExt", "selu(x)", "SeluGrad")
same("Sigmoid", "sigmoid(x)", "SigmoidGrad")
same("SiLU", "silu(x)", "SiLUGrad")
same("Softmax", "softmax(x, dim=-1)", "SoftmaxBackward")
same("SoftplusExt", "softplus(x, beta=2, threshold=5)", "SoftplusGradExt")
same("SoftShrink", "softshrink(x, lambd=0.5)", "SoftShrinkGrad")
same("Threshold", "threshold(x, 0.5, 7.0)", "ThresholdGrad")
same("InplaceElu", "elu(x, alpha=0.7, inplace=True)")
same("InplaceHardtanh", "hardtanh(x, -1.0, 2.0, inplace=True)")
same("InplaceReLU", "relu(x, inplace=True)")
same("InplaceSiLU", "silu(x, inplace=True)")
same("InplaceThreshold", "threshold(x, 0.5, 7.0, inplace=True)")
maps("PReLU", "nn.prelu(x, w)", "F.prelu(x, w)", backward="PReLUGrad", x=X, w=normal(4))
maps(
    "Logit",
    "ax.special.logit(ax.clip(x, eps, 1 - eps))",
    "torch.logit(x, eps)",
    backward="LogitGrad",
    x=uniform(3, 4),
    eps=0.2,
)
