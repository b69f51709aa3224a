"""The larger or smaller of two values, and values held within bounds."""

import numpy

from ._declaring import cases, refuses, torch
from ._pointwise import DROPS_NAN, MORE, in_place

IGNORES_FLAGS = "On a CPU it ignores `grad_x` and `grad_y`."


def shares(function):
    def oracle(x, y, grads, *flags):
        both = torch.func.vjp(function, x, y)[1](grads)
        return tuple(part * flag for part, flag in zip(both, flags, strict=True))

    return oracle


def maximum_grad_grad(x, y, dx, dy, grad_x, grad_y):
    return 0 * x, 0 * y, numpy.where(x >= y, dx * grad_x, dy * grad_y)


cases(
    "Maximum Minimum",
    "f(x, y); f(ties, ties[:, ::-1]); f(ties, 3); f(x, v); f(i, j); f(i, h); f(u, j); f(s, s)",
    **MORE,
)
cases(
    "MaximumGrad MinimumGrad",
    """f(x, y, p); f(ties, ties[:, ::-1], x); f(ties, array(3), x); f(x[:, :1], v, y)
    f(i, i, j); f(s, s, s)""",
    differentiate=False,
)
for name, oracle in [("Maximum", torch.maximum), ("Minimum", torch.minimum)]:
    cases(name, "f(b, b[0])", pytorch=oracle, **MORE)
    cases(name, "f(edges, s)", pytorch=oracle, differentiate=False, fault=DROPS_NAN)
    cases(
        f"{name}Grad",
        "f(x, v, p, grad_x=False); f(x, v, p, grad_y=False)",
        pytorch=shares(oracle),
        differentiate=False,
        fault=IGNORES_FLAGS,
    )
cases(
    "MaximumGradGrad",
    "f(x, y, p, -p); f(ties, array(3), x, s); f(i, j, j, i)",
    differentiate=False,
)
cases(
    "MaximumGradGrad",
    "f(x, v, p, v, grad_x=False); f(x, v, p, v, grad_y=False)",
    formula=maximum_grad_grad,
    fault=IGNORES_FLAGS,
)

cases(
    "ClampScalar",
    """f(x, -0.5, 0.5); f(ties, 0, 3); f(ties, min=1); f(ties, max=1); f(ties, 3, 1); f(ties, 1, 1)
    f(i, 0, 5); f(i, -2.5, 5.5); f(h, -0.1, 0.1); f(s, 0, 1); f(edges[:-1], 0)""",
    **MORE,
)
# Every order of an element and its bounds, with ties.
ORDERS = dict(zip(("each", "low", "high"), numpy.indices((3, 3, 3), "f4"), strict=True))
cases(
    "ClampTensor",
    """f(x, -p, p); f(each, low, high); f(each, min=low); f(each, max=high); f(x, v, array(1))
    f(i, j[0]); f(i, array(0.5), array(5.5))""",
    **ORDERS,
)
cases("ClampTensor", "f(h, y); f(v, x)", differentiate=False, **MORE)
cases("ClampScalar", "f(b, -0.5, 0.5)", pytorch=torch.clamp, **MORE)
cases("ClampScalar", "f(edges, 0.5, 2)", pytorch=torch.clamp, fault=DROPS_NAN)
cases("ClampTensor", "f(edges, array(0.5), array(2))", pytorch=torch.clamp, fault=DROPS_NAN)
cases(
    "ClampScalar",
    "f(u, -5, 300)",
    formula=numpy.clip,
    fault="It wraps a bound around if the input's dtype cannot hold it.",
    **MORE,
)
cases(
    "InplaceClampScalar",
    "f(x, -0.5, 0.5); f(i, max=3); f(ties, 0.5)",
    pytorch=in_place(torch.clamp),
)
cases("InplaceClampTensor", "f(x, -p, p); f(i, max=j[0]); f(x, v)", pytorch=in_place(torch.clamp))

cases(
    "NanToNum",
    """f(edges); f(edges, 1.5, 2, -3); f(edges, posinf=2, neginf=0); f(edges.astype('f2')); f(i)
    f(edges[:-1].astype(bfloat16)); f(edges.astype('f8'))""",
    pytorch=torch.nan_to_num,
)

refuses("ClampScalar ClampTensor InplaceClampScalar InplaceClampTensor", "min", "f(x); f(x, 1j)")
refuses("ClampScalar", "max", "f(i, max=np.nan)")
refuses("ClampTensor", "max", "f(x, y, t)")
refuses("InplaceClampTensor", "input", "f(v, x)")
refuses("MaximumGrad MinimumGrad", "grads", "f(x, y, v)")
refuses("MaximumGradGrad", "dy", "f(x, v, x, x)")

cases(
    "ClampTensor",
    "f(u, array(-1, 'i4'), array(300, 'i4')); f(i, array(-np.inf), array([np.inf, 2, 1e20]))",
    formula=lambda x, low, high: numpy.clip(x, low, high).astype(x.dtype),
    fault="It wraps a bound around if the input's dtype cannot hold it.",
    **MORE,
)
refuses("ClampTensor", "max", "f(i, max=array(np.nan))")
refuses("Maximum Minimum", "other", "f(u, 300); f(u, -1)", **MORE)
