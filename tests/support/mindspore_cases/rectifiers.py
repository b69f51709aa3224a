"""Activations that have a kink or a jump."""

from ._backward import backward
from ._declaring import F, array, cases, refuses, torch, uniform

KINKS = {"k": array([-4, -3, -1, -0.5, 0, 0.5, 1, 3, 4]), "g": uniform(9)}
HALF = "f(x.astype('f2'))"
NO_SECOND = {"differentiate": False}


def writing(function):
    return lambda x, *options: x.copy_(function(x.clone(), *options))


cases("ReLU", f"f(x); f(k); f(i); f(mask); f(s); f(x[:0]); {HALF}", **KINKS)
cases("ReLU", "f(edges)", pytorch=F.relu, fault="It turns NaN into zero.", differentiate=False)
cases("InplaceReLU", "f(x); f(k); f(i)", pytorch=writing(F.relu), **KINKS)
cases("ReluGrad", "f(y, x); f(g, k); f(j, i); f(edges[::-1], edges)", **KINKS)

calls = "f(x, 0.1, 2); f(k, 1, -7.5); f(i, 3, 5)"
cases("Threshold", calls, pytorch=F.threshold, **KINKS)
cases("InplaceThreshold", calls, pytorch=writing(F.threshold), **KINKS)
cases(
    "ThresholdGrad",
    "f(y, x, 0.1); f(g, k, 1)",
    **backward(lambda x, t: F.threshold(x, t, 0)),
    **KINKS,
)

calls = f"f(x); f(k); f(k, -3, 0.5); f(i, -2, 5); {HALF}"
cases("Hardtanh", calls, pytorch=F.hardtanh, **KINKS)
cases("InplaceHardtanh", calls, pytorch=writing(F.hardtanh), **KINKS)
cases("Hardtanh", "f(abs(i).astype('u1'), -1, 300)", pytorch=lambda x, low, high: x)
cases("HardtanhGrad", "f(y, x); f(g, k); f(g, k, -3, 0.5)", **backward(F.hardtanh), **KINKS)
refuses("Hardtanh InplaceHardtanh", "min_val", "f(x, 1, -1)")

cases("HSigmoid HSwish", f"f(x); f(k); f(s); f(k.astype('i1')); f(j); {HALF}", **KINKS)
cases("HSigmoid HSwish", "f(edges)", **NO_SECOND)
cases("HSigmoidGrad HSwishGrad", "f(y, x); f(g, k); f(9 * i, j)", **NO_SECOND, **KINKS)

cases("HShrink SoftShrink", f"f(x); f(k); f(k, 1.0); f(k, 0.0); {HALF}", **KINKS)
cases("HShrink", "f(edges); f(k, -1.0); f(array([0.3, 0.1], 'f2'), 0.3)", **KINKS)
cases(
    "SoftShrink",
    "f(edges)",
    pytorch=F.softshrink,
    fault="It turns NaN into zero.",
    differentiate=False,
)
cases("HShrinkGrad SoftShrinkGrad", "f(y, x); f(g, k); f(g, k, 1.0)", **NO_SECOND, **KINKS)
refuses("SoftShrink", "lambd", "f(x, -1.0)")

cases("LeakyReLUExt", f"f(x); f(k, 0.2); f(k, -2); {HALF}", pytorch=F.leaky_relu, **KINKS)
cases(
    "LeakyReLUGradExt",
    "f(y, x); f(g, k, -0.2); f(g, k, 0.2, True)",
    pytorch=lambda *arguments: torch.ops.aten.leaky_relu_backward(*arguments),
    **KINKS,
)
refuses("LeakyReLUGradExt", "negative_slope", "f(y, x, -1, True)")

cases("PReLU", "f(x, v); f(ties, v); f(t, v); f(t, v[:1]); f(k, v[:1]); f(s, v[:1])", **KINKS)
cases("PReLUGrad", "f(y, x, v); f(y, ties, v[:1]); f(t + 1, t, v)", **NO_SECOND)
refuses("PReLU", "weight", "f(x, v[:2]); f(v, v); f(x, x)")

calls = f"f(x); f(k); f(k, 2.5); {HALF}"
cases("Elu EluExt", calls, pytorch=F.elu, **KINKS)
cases("InplaceElu", calls, pytorch=writing(F.elu), **KINKS)
cases(
    "EluGradExt",
    "f(y, x); f(g, k, 2.5); f(g, k, 5.0, True)",
    pytorch=lambda g, x, alpha, is_result: torch.ops.aten.elu_backward(
        g, alpha, 1, 1, is_result, x
    ),
    **NO_SECOND,
    **KINKS,
)
refuses("EluGradExt", "alpha", "f(y, x, -1.0, True)")
cases("CeLU", f"{calls}; f(k, -2.0)", **KINKS)
refuses("CeLU", "alpha", "f(x, 0.0)")
cases("SeLUExt", f"f(x); f(k); {HALF}", pytorch=F.selu, **KINKS)
cases(
    "SeluGrad",
    "f(y, x); f(g, k / 3)",
    pytorch=lambda g, y: torch.ops.aten.elu_backward(g, 1.67326324, 1.05070099, 1, True, y),
    **NO_SECOND,
    **KINKS,
)
