"""Sorting, choosing by rank and searching."""

import numpy

from ._declaring import array, cases, refuses, torch

_SORTS = (
    "f(x); f(ties, 1, True, True); f(t, 1); f(i, 0, True); f(edges, 0, True); f(s); f(x[:0], 0)"
)
cases(
    "SortExt",
    _SORTS,
    pytorch=lambda x, dim, down, _: tuple(x.sort(dim=dim, descending=down, stable=True)),
)
cases(
    "ArgSort",
    _SORTS,
    pytorch=lambda x, dim, down, _: x.argsort(dim=dim, descending=down, stable=True),
)
cases(
    "TopkExt",
    "f(x, 2); f(t, 2, 1, False); f(i, 1, 0, sorted=False); f(x, 0); f(edges, 3); f(s, 1)",
    pytorch=lambda *args: tuple(torch.topk(*args)),
)
cases(
    "Kthvalue",
    "f(x, 2); f(t, 3, 1, True); f(i, 1, 0); f(edges, 7); f(s, 1); f(x.astype(bfloat16), 1)",
    pytorch=lambda *args: tuple(torch.kthvalue(*args)),
)
cases(
    "MedianDim",
    "f(x); f(t, 0, True); f(ties); f(i, 0); f(edges); f(s)",
    pytorch=lambda *args: tuple(torch.median(*args)),
)
cases(
    "MedianExt",
    "f(t); f(array([3, 1, 3, 5, 3])); f(i); f(edges); f(s); f(x.astype('f2'))",
    pytorch=lambda x: x.median(),
)
refuses("TopkExt Kthvalue", "k", "f(x, 4); f(x, -1)")
refuses("SortExt ArgSort MedianDim", "dim", "f(x, 2)")
refuses("MedianDim MedianExt", "input", "f(v[:0])")

# MindSpore remembers `right` from its first call with a dtype, so each dtype has only one value.
cases(
    "SearchSorted",
    """f(steps, ties); f(np.sort(ties), ties[:, :2]); f(steps, edges); f(steps, s)
    f(np.sort(i), j, dtype='int32'); f(steps.astype('f8'), ties.astype('f8'), right=True)
    f(ties, ties, np.argsort(ties))""",
    steps=array([-2, 0, 0, 1, 3]),
    pytorch=lambda x, values, sorter, *_: torch.searchsorted(x, values, sorter=sorter),
)
cases("SearchSorted", "f(v[:0], x)", formula=lambda x, v, *_: numpy.searchsorted(x, v))
refuses("SearchSorted", "values", "f(x, v); f(x, t)")
refuses(
    "SearchSorted",
    "sorter",
    "f(v, x, i); f(v, x, array([0, 1, 3], 'i8')); f(v, x, array([0, 1, -1], 'i8'))",
)
refuses("SearchSorted", "dtype", "f(v, x, dtype='int8')")
