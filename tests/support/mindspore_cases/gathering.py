"""Picking elements by index."""

import numpy

from ._declaring import F, array, cases, integers, normal, refuses, torch

INDICES = {
    "k": array([2, 0, 2], "i8"),
    "r": array([[2, 0], [1, 1]], "i8"),
    "u": normal(2, 2, 3, 2),
    "q": integers(0, 3, 2, 2, 4, dtype="i4"),
}

cases(
    "Gather",
    """f(x, k, 1); f(t, r, -2); f(v, k[0, ...], 0); f(i, -k, 1); f(i, k[:0], 0); f(x, r, 1, 1)
    f(x, k[:2], 1, 1); f(u, r, 2, 1); f(u, q, 2, 2); f(u, q, 2, -2); f(u, r, 2, 2)""",
    **INDICES,
)
cases(
    "Gather",
    "f(x, -k, 1)",
    **INDICES,
    formula=lambda x, index, axis, _: numpy.take(x, index, axis),
    fault="It drops the gradient of an element that a negative index picked.",
)
refuses("Gather", "input_indices", "f(x, k, 0); f(v, k - 4, 0); f(x, k, 1, 1)", **INDICES)
refuses("Gather", "input_indices", "f(v, array([2**64 - 1], 'u8'), 0)")
refuses("Gather", "batch_dims", "f(x, r, 0, 1); f(x, r, 1, -3); f(u, k, 3, 2)", **INDICES)

cases(
    "GatherD",
    """f(x, 1, r); f(x, -1, r[:1]); f(x, 0, r[:, :1] // 2); f(i, 1, k[None])
    f(t, 1, q[:, :, :1]); f(s, 0, k[1, ...])""",
    **INDICES,
)
cases(
    "GatherD",
    "f(x, 1, -r)",
    **INDICES,
    formula=lambda x, dim, index: numpy.take_along_axis(x, index, dim),
    fault="On a CPU it overwrites the negative elements of `index`.",
)
refuses("GatherD", "index", "f(x, 0, r); f(x, 1, k); f(x[:1], 1, r); f(x, 1, r - 4)", **INDICES)
cases(
    "GatherDGradV2",
    "f(x, 1, r, y[:, :2]); f(x, -1, k[None], v[None]); f(i, 0, r // 2, j[:, :2])",
    **INDICES,
    differentiate=False,
)
refuses("GatherDGradV2", "dout", "f(x, 1, r, y)", **INDICES)
refuses("GatherDGradV2", "index", "f(x, 0, r, y[:, :2])", **INDICES)

cases(
    "IndexSelect",
    "f(x, 1, k); f(t, -2, k[0, ...]); f(i, 0, k[:0]); f(s, 0, k[1:2])",
    **INDICES,
    pytorch=lambda *args: torch.index_select(*args),
)
refuses("IndexSelect", "index", "f(x, 0, k); f(x, 1, r)", **INDICES)
cases("Take", "f(x, r); f(i.T, -k); f(s, k[1, ...])", **INDICES, pytorch=lambda x, k: x.take(k))
refuses("Take", "index", "f(x, 3 * k); f(x[:0], k)", **INDICES)


def key_of(indices):
    return tuple(slice(None) if index.ndim == 9 else index for index in indices)


WHOLE = numpy.zeros((0,) * 9, "i8")
cases(
    "Index InnerIndex",
    """f(t, (r // 2, -k[:2])); f(v, [k]); f(t, (mask,)); f(t, (mask.astype('u1'), k // 2))
    f(t, (whole, k)); f(u, (k // 2, whole, k)); f(i, (k[1, ...], k[0, ...]))""",
    **INDICES,
    whole=WHOLE,
    pytorch=lambda x, indices: x[key_of(indices)],
)
refuses(
    "Index", "indices", "f(x, (k,)); f(v, (k, k)); f(x, (mask.T,)); f(x, ()); f(x, (v,))", **INDICES
)

cases(
    "OneHot",
    """f(k, 3, s, array(2)); f(r, 4, i[0, 0, ...], i[1, 0, ...], 0); f(r, 3, s, array(0), axis=1)
    f(i, 4, s, array(0)); f(k[0, ...], 3, s, array(0))""",
    **INDICES,
)
cases(
    "OneHotExt",
    "f(k, 4, on, off); f(r, -1, on, off, 0); f(q, 3, on, off, 1)",
    **INDICES,
    on=array(5, "i8"),
    off=array(-1, "i8"),
    pytorch=lambda labels, count, on, off, axis: (
        torch.where(F.one_hot(labels.long(), count) == 1, on, off).movedim(-1, axis).type_as(labels)
    ),
)
refuses("OneHot OneHotExt", "axis", "f(k, 3, s, s, -2); f(k, 3, s, s, 2)", **INDICES)
refuses("OneHot OneHotExt", "on_value", "f(k, 3, v, s)", **INDICES)
refuses("OneHotExt", "num_classes", "f(k, -2, s, s); f(k[:0], -1, s, s)", **INDICES)
cases("Gather", "f(x, k, one)", one=array([1], "i8"), differentiate=False, **INDICES)
cases("GatherD", "f(x, one, r)", one=array([1], "i8"), differentiate=False, **INDICES)
