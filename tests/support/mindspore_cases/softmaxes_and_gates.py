"""Activations that work along an axis."""

from ._backward import backward
from ._declaring import F, array, cases, normal, refuses, torch

cases("Softmax", "f(x); f(t, (1,)); f(t, 0); f(100 * x); f(v); f(x.astype('f2'))")
cases(
    "Softmax",
    "f(t, (0, -1))",
    pytorch=lambda x, axes: x.exp() / x.exp().sum(axes, keepdim=True),
)
cases(
    "Softmax",
    "f(bad)",
    bad=array([["nan", 1], ["inf", 1], ["-inf", "-inf"]]),
    pytorch=lambda x, axis: x.softmax(axis),
    fault="It gives finite numbers that do not sum to 1 for a row that holds NaN.",
    differentiate=False,
    compared=lambda y: y[::2],
)
refuses("Softmax", "axis", "f(x, 2); f(x, ()); f(x, (0, -2))")
cases("LogSoftmax", "f(x); f(t, 1); f(20 * x, 0); f(x.astype('f2'))")


def log_softmax(x, dim, dtype):
    return F.log_softmax(x, dim, dtype=dtype and getattr(torch, dtype))


cases(
    "LogSoftmaxExt",
    "f(x); f(t); f(s); f(t, -1); f(x, 0, 'float64'); f(i, 1, 'float32')",
    pytorch=log_softmax,
)
refuses("LogSoftmaxExt", "dtype", "f(x, 0, 'int32')")
cases(
    "SoftmaxBackward",
    "f(y, p); f(y, p, 0); f(s, s)",
    pytorch=lambda g, y, dim: torch._softmax_backward_data(g, y, dim, y.dtype),
)
cases("LogSoftmaxGrad", "f(-p, y); f(-p, y, 0)", differentiate=False)

cases("GLU", "f(t); f(t, 0); f(w, 1); f(t.astype('f2'))", w=normal(2, 4, 3))
cases("GluGrad", "f(t[..., :1] + 1, t, -1); f(y[:1], x, 0)", differentiate=False)


def swiglu(x, dim):
    gates, values = x.chunk(2, dim)
    return F.silu(gates) * values


cases("Swiglu", "f(t); f(x, 0); f(t.astype(bfloat16))", pytorch=swiglu)
cases("SwigluGrad", "f(t[..., :1] + 1, t); f(y[:1], x, 0)", **backward(swiglu))
refuses("GLU", "axis", "f(x); f(x, 2)")
refuses("Swiglu", "dim", "f(x); f(x, 2)")
