"""Writing elements by index."""

from ._declaring import array, cases, normal, refuses, torch
from .gathering import WHOLE, key_of

INDICES = {"k": array([2, 0, 2], "i8"), "r": array([[2, 0], [1, 1]], "i8"), "w": normal(2, 2)}


def scatter_(x, dim, index, src, reduce="none"):
    index = index % x.shape[dim] if x.ndim else index
    src = (
        src[tuple(map(slice, index.shape))]
        if torch.is_tensor(src)
        else x.new_full(index.shape, src)
    )
    how = {"add": "sum", "multiply": "prod"}.get(reduce)
    return x.copy_(
        x.clone().scatter_reduce(dim, index, src, how) if how else x.scatter(dim, index, src)
    )


def scatter(x, *args):
    return scatter_(x.clone(), *args)


cases(
    "Scatter",
    """f(x, 1, r, w); f(x.astype('f8'), 1, r, w.astype('f8'), 'add'); f(i, -1, -r, j[:, :2])
    f(v, 0, k, y[0]); f(v, 0, k, y[0], 'add'); f(x, 1, r[:1], y); f(v, 0, k, y[0], 'multiply')
    f(s, 0, k[1, ...], array(2)); f(v, 0, k[:0], v)""",
    **INDICES,
    pytorch=scatter,
)
cases(
    "ScatterValue",
    "f(x, 1, r, 7.0); f(v, 0, k, 2.0, 'add'); f(x, -1, r, 3, 'multiply'); f(i, 1, -r, 1.5)",
    **INDICES,
    pytorch=scatter,
)
cases(
    "TensorScatterElements",
    """f(x, r // 2, w); f(x, r, w, 1); f(x, -r, w, -1, 'add'); f(i, r[:1], j[:1, :2], 1)
    f(v, k, y[0], reduce='add')""",
    **INDICES,
)
refuses("TensorScatterElements", "updates", "f(x, r, y, 1); f(i, r, w, 1)", **INDICES)
refuses("TensorScatterElements", "indices", "f(x, r, w); f(x, k, v)", **INDICES)

SOURCES = "f(x, 1, r, w); f(x, -1, -r[:1], y); f(i, 0, r // 2, j)"
cases("ScatterAddExt", SOURCES, **INDICES, pytorch=lambda *args: scatter(*args, "add"))
cases("InplaceScatterAdd", SOURCES, **INDICES, pytorch=lambda *args: scatter_(*args, "add"))
cases("InplaceScatterSrc", SOURCES, **INDICES, pytorch=scatter_)
cases("InplaceScatterValue", "f(x, 1, r, 7); f(mask, -1, -r, True)", **INDICES, pytorch=scatter_)
REDUCING = {"pytorch": scatter_, "fault": "By its source, it gives gradients of zero.", **INDICES}
cases("InplaceScatterSrcReduce", "f(x, 1, r, w, 'add'); f(ties, 1, r, y, 'multiply')", **REDUCING)
cases("InplaceScatterSrcReduce", "f(i, 1, r, j, 'multiply')", **INDICES, pytorch=scatter_)
cases("InplaceScatterValueReduce", "f(x, 1, r, 2, 'add'); f(x, 1, r, 3, 'multiply')", **REDUCING)
TWINS = "Scatter ScatterAddExt InplaceScatterSrc InplaceScatterAdd"
refuses(TWINS, "index", "f(x, 1, r + 1, y); f(x, 1, r - 4, y); f(x, 1, k, v)", **INDICES)
refuses(TWINS, "src", "f(x, 1, r, y[:1]); f(x, 1, r, s); f(i, 1, r, y)", **INDICES)
refuses("InplaceScatterValueReduce", "index", "f(x, 1, r + 1, 2, 'multiply')", **INDICES)
refuses("Scatter", "reduce", "f(x, 1, r, y, 'max')", **INDICES)

ADDED = "f(x, 1, k, y); f(x, -2, k[1:2], y[:1], 2.5); f(i, 1, k, j, -2); f(s, 0, k[1, ...], s)"
cases("IndexAddExt", ADDED, **INDICES, pytorch=lambda *a: torch.index_add(*a[:4], alpha=a[4]))
cases(
    "InplaceIndexAddExt", ADDED, **INDICES, pytorch=lambda x, *a: x.index_add_(*a[:3], alpha=a[3])
)
refuses("InplaceIndexAddExt", "index", "f(x, 1, k + 1, y)", **INDICES)
refuses("InplaceIndexAddExt", "source", "f(x, 1, k, v); f(x, 1, k, y[:1])", **INDICES)
refuses("InplaceIndexAddExt", "alpha", "f(i, 1, k, j, 0.5)", **INDICES)
FILLING = {"pytorch": lambda *args: torch.index_fill(*args), **INDICES}
cases("IndexFillScalar", "f(x, 1, k, 7); f(i, -1, -k, 1.5); f(x, 0, k[1, ...], 2)", **FILLING)
cases("IndexFillTensor", "f(x, 1, k, s); f(t, -2, k[:0], s)", **FILLING)
refuses("IndexFillScalar IndexFillTensor", "index", "f(x, 0, k, 1); f(x, 1, r, 1)", **INDICES)


def index_put_(x, indices, values, accumulate):
    places = torch.arange(x.numel()).view(x.shape)[key_of(indices)]
    x.view(-1).index_put_((places,), values, accumulate)
    return x


cases(
    "InplaceIndexPut InnerInplaceIndexPut",
    """f(x, (k // 2, k), v); f(x, (k // 2, -k), v, True); f(x, (mask,), s); f(x, (mask,), v, True)
    f(v, (k,), s); f(x, (k[1:2],), v); f(x, (whole, k), y[:, :1]); f(i, (k // 2, k), j[0], True)""",
    **INDICES,
    whole=WHOLE,
    pytorch=index_put_,
)
refuses("InplaceIndexPut", "indices", "f(x, (k,), s); f(x, (k,), v, True)", **INDICES)
refuses("InplaceIndexPut", "values", "f(v, (k,), x); f(i, (mask,), s)", **INDICES)
cases(
    "InplacePut",
    "f(x, k, v); f(x, -r, w.ravel(), True); f(i.T, k + 1, j[0], True); f(s, k[1:2], v[:1])",
    **INDICES,
    pytorch=lambda x, index, source, adds: x.put_(index % x.numel(), source, adds),
)
refuses("InplacePut", "index", "f(x, 3 * k, v)", **INDICES)
refuses("InplacePut", "source", "f(x, k, y)", **INDICES)
