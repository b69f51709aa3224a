"""Distinct elements and histograms."""

from ._declaring import array, cases, refuses, torch

_RUNS = {"runs": array([[2, 2, 1, 2], [2, 2, 1, 2], [0, 0, 5, 0]], "i4"), "differentiate": False}

cases(
    "Unique2",
    """f(runs, True, True, True); f(ties, False, True, True); f(mask, True, True, True)
    f(array([np.nan, 1, np.nan]), True, True, True); f(s, True, True, True)""",
    pytorch=lambda x, _, *options: torch.unique(x, True, *options),
    **_RUNS,
)
cases(
    "Unique2",
    "f(runs)",
    pytorch=lambda x, *_: (*torch.unique(x, True, True), torch.tensor(0)),
    **_RUNS,
)
cases(
    "UniqueDim",
    """f(runs, True, True, 0); f(runs, False, False, -1); f(t, True, True, 1)
    f(ties[0], True, True, 0); f(runs.astype('f2'), True, True, 1)""",
    pytorch=lambda x, _, __, dim: torch.unique(x, True, True, True, dim),
    **_RUNS,
)
cases(
    "UniqueConsecutive",
    """f(runs, True, True); f(runs, True, True, 0); f(runs, True, True, -1); f(ties, True, True)
    f(s, True, True); f(v[:0], True, True)""",
    **_RUNS,
)
cases(
    "UniqueConsecutive",
    "f(runs)",
    pytorch=lambda x, *_: (torch.unique_consecutive(x), torch.tensor(0), torch.tensor(0)),
    fault="It returns uninitialised memory for the outputs that are not asked for.",
    **_RUNS,
)
refuses("UniqueDim UniqueConsecutive", "dim", "f(i, True, True, 2)")

cases(
    "BincountExt",
    """f(bins); f(bins, minlength=6); f(bins, v); f(bins, v.astype('f8'), 5); f(bins, i[0])
    f(bins.astype('u1')); f(bins[:0], None, 2)""",
    bins=array([3, 0, 3], "i4"),
    pytorch=lambda *args: torch.bincount(*args),
    differentiate=False,
)
refuses("BincountExt", "input", "f(i[0]); f(v)")
refuses("BincountExt", "weights", "f(abs(i[0]), x)")
refuses("BincountExt", "minlength", "f(abs(i[0]), None, -1)")

cases(
    "HistcExt",
    """f(t, 4); f(x); f(ties, 3, 0, 3); f(edges, 2, -1, 1); f(s, 3); f(x[:0], 2); f(x, 2, 1, 1)
    f(i, 4, -7, 9)""",
    pytorch=lambda x, *options: torch.histc(x.float(), *options).to(x.dtype),
    differentiate=False,
)
refuses("HistcExt", "bins", "f(x, 0)")
refuses("HistcExt", "min", "f(x, 2, 1, 0); f(x, 2, -np.inf, 0)")
refuses("HistcExt", "input", "f(edges)")
