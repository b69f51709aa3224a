"""Whether all or any elements are other than zero, and how many are."""

from ._declaring import cases, refuses, torch

cases("ReduceAll ReduceAny", "f(mask, 1); f(mask); f(mask, ()); f(mask, (0, 1), True)")
cases("ReduceAll", "f(ties, 0); f(i, -1)")
cases("Any", "f(mask); f(mask & False); f(ties); f(s); f(i.astype('u1'))")
cases("AnyExt ReduceAny ReduceAll", "f(mask, 0); f(mask, -1, True); f(i.astype('u1'), 1)")
cases(
    "AnyExt ReduceAny",
    "f(array([[0, 5], [0, 0], [1, 1]], 'i8'), 1); f(ties, 0)",
    pytorch=lambda *args: torch.any(*args),
    fault="It misses nonzero elements that are wider than a byte, if it is given an axis.",
)
cases(
    "CountNonZero",
    "f(ties); f(i, 0); f(t > 0, (0, -1)); f(edges); f(s); f(x[:0], 0)",
    pytorch=lambda *args: torch.count_nonzero(*args),
)
refuses("AnyExt CountNonZero", "dim", "f(mask, 2)")
