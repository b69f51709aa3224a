"""Activations without a kink."""

from ._backward import backward, gradients
from ._declaring import F, array, cases, torch
from ._pointwise import WRONG_CONJUGATE

SAMPLES = {"far": array([-100, -20, 0, 20, 100]), "ends": array([-1, 0, 0.25, 0.5, 0.75, 1, 2])}
USUAL = "f(x); f(s); f(far); f(x.astype('f2')); f(x.astype('f8'))"

cases("Sigmoid SiLU", USUAL, **SAMPLES)
cases("Sigmoid", "f(z)")
cases("Sigmoid", "f(i); f(mask)", pytorch=lambda x: x.sigmoid())
cases("InplaceSiLU", "f(x)", pytorch=lambda x: x.copy_(F.silu(x.clone())))
cases("SigmoidGrad", "f(p, y); f(p.astype('f2'), y.astype('f2'))")
cases("SiLUGrad", "f(y, x)")
cases("SiLUGrad", "f(v, x); f(s, x)", differentiate=False)
cases("SigmoidGrad", "f(z, z[::-1])", differentiate=False)
cases("SiLU", "f(z)", pytorch=lambda z: z * z.sigmoid(), fault=WRONG_CONJUGATE)
cases("SiLUGrad", "f(z, z[::-1])", **backward(lambda z: z * z.sigmoid()), fault=WRONG_CONJUGATE)

cases("Logit", "f(p); f(ends); f(ends, 0.25); f(ends, 0.0); f(ends, 0.7)", **SAMPLES)
cases("Logit", "f(array([0.1, 0.5, 0.9], 'f8'), 0.1)")
cases(
    "LogitGrad",
    "f(x, p); f(ends + 2, ends); f(ends + 2, ends, 0.25)",
    differentiate=False,
    **SAMPLES,
)

cases(
    "LogSigmoid",
    USUAL,
    pytorch=lambda x: (F.logsigmoid(x), torch.exp(-abs(x.detach()))),
    **SAMPLES,
)
cases("LogSigmoidGrad", "f(y, x, p)", **backward(lambda x, buffer: F.logsigmoid(x)))

cases("GeLU", USUAL, **SAMPLES)
cases(
    "GeLU",
    "f(array([-1e30, 1e30]))",
    pytorch=lambda x: x.relu(),
    fault="It gives a NaN gradient for a very large input.",
)
cases("GeLUGrad", "f(y, x, p); f(far + 1, far, far)", differentiate=False, **SAMPLES)


def gelu(x, approximate):
    return F.gelu(x, approximate=approximate)


cases("GeluExt", f"{USUAL}; f(x, 'tanh')", pytorch=gelu, **SAMPLES)
cases("GeluGradExt", "f(y, x); f(y, x, 'tanh')", **backward(gelu))
cases("SoftplusExt", f"{USUAL}; f(x, 2, 1); f(ends, -2.0, 2)", pytorch=F.softplus, **SAMPLES)
cases("SoftplusGradExt", "f(y, x); f(y, x, 2, 1)", **backward(F.softplus))
cases("MishExt", USUAL, pytorch=F.mish, **SAMPLES)
cases("MishGradExt", "f(y, x)", **backward(F.mish))
cases(
    "MishGradExt",
    "f(v, x)",
    pytorch=lambda g, x: gradients(F.mish, g.expand_as(x), x),
    differentiate=False,
)
