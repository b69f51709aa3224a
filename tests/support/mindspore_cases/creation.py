"""New tensors."""

import numpy

from ._declaring import cases, judged, refuses, torch

DEFAULTS = {bool: "?", int: "i8", float: "f4", complex: "c8"}


def has_layout(result, dtype, device, input=None, size=None):
    assert result.shape == (input.shape if size is None else size)
    assert result.dtype == (dtype or ("f4" if input is None else input.dtype))


BY = "its shape and dtype"
judged("Empty", "f((2, 3)); f((), 'int8', 'CPU'); f((0, 2), device='cpu')", has_layout, by=BY)
judged("EmptyLike", "f(i); f(x, 'float16', 'CPU')", has_layout, by=BY)
judged("NewEmpty", "f(i, (4,)); f(x, (1, 2), 'bool', 'CPU')", has_layout, by=BY)
refuses("Empty", "device", "f((2,), device='TPU'); f((2,), device='GPU:99')")
refuses("Empty Zeros", "size", "f((2, -1)); f((1.5,))")

cases("Zeros Ones", "f((2, 3)); f(2, 'int32'); f((0, 2), 'bool'); f(array([2, 1], 'i8'), 'c8')")
cases("Zeros", "f(())", formula=lambda size, dtype: numpy.zeros(size, "f4"))
cases("NewZeros NewOnes", "f(i, (2, 1)); f(i, (3,), 'float64')")
cases("ZerosLikeExt", "f(x); f(i); f(s, 'bool')", formula=numpy.zeros_like)
cases("OnesLikeExt", "f(x); f(i); f(s, 'bool')", formula=numpy.ones_like)
cases(
    "FillScalar",
    "f((2, 3), 1.5); f((2,), 7); f((), True); f((2,), -1.5, 'int32'); f((1,), 0.1, 'float64')",
    formula=lambda size, value, dtype: numpy.full(size, value, dtype or DEFAULTS[type(value)]),
)
cases(
    "FillTensor",
    "f((2, 3), s); f((2,), v[:1], 'float64'); f((2,), i[0, :1])",
    formula=lambda size, value, dtype: numpy.full(size, value.item(), dtype or value.dtype),
)
cases("FullLike", "f(x, 2); f(i, -1.5); f(i, 0.1, 'float64'); f(z, 2j)", formula=numpy.full_like)
cases(
    "NewFull",
    "f(x, (4,), 2); f(i, (), 2.5); f(i, (1, 2), 2.5, 'float16')",
    formula=lambda x, size, value, dtype: numpy.full(size, value, dtype or x.dtype),
)
refuses("FillTensor", "fill_value", "f((3,), v)")
refuses("FullLike", "fill_value", "f(x, 2j)")
cases("Eye", "f(2, 3, 'float32'); f(3, 2, 'bool'); f(0, 2, 'int32')")

cases("ScalarToTensor", "f(1.5); f(2); f(True); f(-1.5, 'int32'); f(0.1, 'float64')")
cases("TupleToTensor", "f((1, 2)); f((1.5, 2.0)); f((True, False)); f((1, 2), 'float16')")

cases(
    "Arange",
    """f(1, 9, 3); f(0, 1, 0.3); f(5.0, 0, -2); f(2, 2, 1); f(0, 0.3, 0.1); f(0, 5, 2, 'float64')
    f(0.5, 3, 1, 'int64'); f(2**60, 2**60 + 3, 1); f(1000, 1001, 0.1)""",
    pytorch=lambda *limits: torch.arange(
        *limits[:3], dtype=limits[3] and getattr(torch, limits[3])
    ),
)
cases(
    "Range",
    "f(1, 9, 3); f(5, 0, -2); f(2, 2, 1); f(0.0, 1.0, 0.3); f(1.0, 1.3, 0.1); f(0, 5, 1, maxlen=5)",
)
refuses("Arange Range", "step", "f(0, 3, 0); f(0, 3, -1); f(3.0, 0.0, 1.0)")
refuses("Arange Range", "end", "f(0, np.inf, 1)")
refuses("Range", "maxlen", "f(0, 3, 1, 0); f(0, 5, 1, 4)")
cases(
    "LinSpaceExt",
    "f(0, 2, 5); f(1.5, -1, 4, 'float64'); f(3, 9, 1); f(0, 1, 0); f(-5, 5, 4, 'int32')",
    pytorch=lambda *args: torch.linspace(*args[:3], dtype=args[3] and getattr(torch, args[3])),
)
refuses("FullLike", "fill_value", "f(i, np.nan); f(i.astype('i1'), 300)")
refuses("ScalarToTensor", "x", "f(np.nan, 'int32')")
refuses("Arange", "step", "f(0.0, 5.0, 0.5, 'int64')")
