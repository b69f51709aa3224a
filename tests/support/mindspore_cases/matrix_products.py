"""Products of vectors and matrices."""

import numpy

from ._declaring import cases, normal, refuses, torch

cases(
    "MatMul BatchMatMul",
    """f(x, y.T); f(x, y, True); f(x, y, transpose_b=True); f(x.T, y, True, True); f(i, j.T)
    f(z, z.T); f(x.astype('f2'), y.T.astype('f2'))""",
)
cases("BatchMatMul", "f(t, t, True); f(t[None], t[None], False, True)")
cases("BatchMatMul", "f(t, x)", pytorch=lambda x, y, *_: x @ y)
cases("MatMulExt", "f(x, y.T); f(x, v); f(v, t); f(v, v); f(t, x); f(t[:, None], normal(3, 2, 2))")
cases("BatchMatMulExt", "f(t, normal(2, 2, 4)); f(i[None], j.T[None])")
cases(
    "MatMul BatchMatMul MatMulExt",
    "f(x[:, :0], x[:0])",
    pytorch=lambda x, y, *_: x @ y,
    fault="It returns uninitialised memory if the shared axis has length 0.",
)
cases("Mm", "f(x, y.T); f(i, j.T); f(z, z.T)", pytorch=lambda x, y: x.mm(y))
cases("Mv", "f(x, v); f(x.astype(bfloat16), v.astype(bfloat16))", pytorch=lambda x, y: x.mv(y))
cases(
    "Dot",
    "f(v, x[0]); f(z[0], z[1]); f(i[0], j[0]); f(v[:0], v[:0])",
    pytorch=lambda x, y: x.dot(y),
)
cases("Outer", "f(v, x[:, 0]); f(i[0], v); f(mask[0], mask[1])", pytorch=lambda x, y: x.outer(y))
refuses("MatMul Mm", "mat2", "f(x, y); f(x, v)")
refuses("MatMul", "mat2", "f(x, j.T)")
refuses("BatchMatMul", "y", "f(t, normal(3, 2, 2))")
refuses("Dot", "other", "f(v, v[:1])")

for name, (first, second, shape) in {
    "Addmm": ((2, 3), (3, 4), (2, 4)),
    "Addmv": ((2, 3), (3,), (2,)),
    "Addbmm": ((2, 2, 3), (2, 3, 4), (2, 4)),
    "Baddbmm": ((2, 2, 3), (2, 3, 4), (2, 2, 4)),
}.items():
    samples = {"a": normal(*first), "b": normal(*second), "c": normal(*shape)}
    cases(
        name,
        """f(c, a, b); f(c[..., :1], a, b, 0.5, -2); f(s, a, b, alpha=0); f(c * np.nan, a, b, 0)
        f(*[(3 * x).astype('i4') for x in (c, a, b)], 2, 3)
        f(*[x.astype(bfloat16) for x in (c, a, b)], 0.5, 1.5)""",
        pytorch=lambda c, a, b, beta, alpha, name=name: getattr(c, name.lower())(
            a, b, beta=beta, alpha=alpha
        ),
        **samples,
    )
    refuses(name, "input", "f(c[None], a, b)", **samples)
cases(
    "InplaceAddmm",
    "f(x[:, :2], x, y.T); f(x[:, :2], x, y.T, 0.5, 2); f(i[:, :2], i, j.T, 0)",
    pytorch=lambda c, a, b, beta, alpha: c.addmm_(a, b, beta=beta, alpha=alpha),
)
refuses("Addmm InplaceAddmm", "alpha", "f(i[:, :2], i, j.T, 1, 0.5); f(x[:, :2], x, y.T, 1, 1j)")
refuses("InplaceAddmm", "input", "f(x[0, :2], x, y.T); f(i[:, :2], x, y.T)")

cases(
    "EinsumExt",
    """f('ij,kj->ik', (x, y)); f('ij,kj', (i, j)); f('iji->j', [t]); f('...j,j->...', (x, v))
    f('...i -> i', (t,)); f('ij->ji', (x,)); f('i,i', (v.astype(bfloat16),) * 2)""",
    pytorch=lambda equation, operands: torch.einsum(equation, *operands),
)
refuses("EinsumExt", "equation", "f('ij,jk', (x, y)); f('i', (x,))")
refuses("EinsumExt", "operands", "f('', ())")

cases(
    "Cross",
    "f(x, y); f(a, b); f(a, b, 1); f(t, t[::-1], -2); f(i, j); f(z, z[::-1])",
    a=normal(3, 3),
    b=normal(3, 3, seed=1),
)
cases(
    "Cross",
    "f(x, y[:1]); f(x, v)",
    formula=lambda x, y, _: numpy.cross(x, y),
    fault="On a CPU it accepts operands that need broadcasting, but gets most rows wrong.",
)
refuses("Cross", "input", "f(mask, mask)")
refuses("Cross", "dim", "f(x, y, 0); f(x, y, 2); f(x[:, :2], y[:, :2])")

cases(
    "Correlate",
    """f(long, v); f(long, v[:2], 'same'); f(v[:2], long, 'same'); f(v, long); f(long, v, 'full')
    f(i[0], j[0]); f(i[0].astype('i8'), j[0].astype('i8'))""",
    long=normal(6),
)
cases("Correlate", "f(z[0], z[1], 'same')", differentiate=False)
cases(
    "Correlate",
    "f(z[0], z[1, :2], 'full')",
    formula=numpy.correlate,
    fault="It gives a wrong gradient for complex numbers.",
)
refuses("Correlate", "v", "f(v, v[:0]); f(v, i[0])")

cases(
    "BatchMatMul",
    "f(z[None], z[None], True)",
    pytorch=lambda x, y, *_: x.mT @ y,
    fault="It conjugates a complex operand that it transposes, though `MatMul` does not.",
)
cases(
    "BatchMatMulExt",
    "f(z[None], z.T[None])",
    pytorch=lambda x, y: x @ y,
    fault="It gives a wrong gradient for complex numbers.",
)
