"""Views with other shapes, axes or strides."""

from ._declaring import cases, normal, refuses, torch

cases("Reshape", "f(t, (4, -1)); f(s, (1, 1)); f(v[:1], ()); f(i.T, (6,)); f(x[:0], (0, -1))")
cases("View", "f(t, (4, -1)); f(s, (1,)); f(i, (3, 2))", pytorch=lambda x, shape: x.view(shape))
refuses("Reshape View", "shape", "f(x, (4,)); f(x, (-1, -1)); f(x, (-2, -3)); f(x, (0, -1))")
refuses("View", "input", "f(x.T, (6,))")
cases("ViewAs", "f(t, normal(3, 4)); f(x, i.T)", pytorch=lambda x, other: x.view_as(other))
refuses("ViewAs ExpandAs", "other", "f(x, v)")
cases(
    "FlattenExt",
    "f(t); f(t, 1); f(t, 0, -2); f(t, 1, 1); f(s); f(t[:0], 1)",
    pytorch=lambda *args: torch.flatten(*args),
)
refuses("FlattenExt", "start_dim", "f(t, 2, 1); f(t, 3)")

cases("ExpandDims ExpandDimsView", "f(x, 1); f(x, -1); f(i, -3); f(s, 0)")
refuses("ExpandDims", "axis", "f(x, 3)")
cases("Squeeze", "f(u); f(u, 0); f(u, (-1, 1)); f(u, (0, -3)); f(x); f(s, 0)", u=normal(1, 2, 1))
cases("Transpose TransposeView", "f(t, (2, 0, 1)); f(i, (-1, 0))")
refuses("Transpose", "input_perm", "f(x, (0,)); f(x, (0, 0)); f(x, (0, 2))")
cases(
    "TransposeExtView",
    "f(t, 0, -1); f(i, 1, 1); f(s, 0, -1)",
    pytorch=lambda x, *dims: x.transpose(*dims),
)
cases("TExt", "f(x); f(v); f(s)", pytorch=lambda x: x.t())
refuses("TExt", "input", "f(t)")

cases(
    "BroadcastTo BroadcastToView",
    "f(v, (2, 3)); f(x[:, :1], (2, -1, 4)); f(s, (2,)); f(i, (1, 2, 3)); f(i[:1], (0, 3))",
)
refuses("BroadcastTo", "shape", "f(x, (-1, 2, 3)); f(x, (-2, 3))")
refuses("BroadcastTo", "input", "f(x, (3,)); f(x, (2, 1))")
cases("ExpandAs", "f(v, x); f(x[:, :1], i)", pytorch=lambda x, other: x.expand_as(other))

cases(
    "Diagonal DiagonalView",
    "f(x); f(t, 1, 2, 1); f(t, -1, -2, 0); f(i, 1); f(i, 5); f(i, -2)",
    pytorch=lambda *args: torch.diagonal(*args),
)
refuses("Diagonal", "dim2", "f(x, 0, 1, -1); f(x, 0, 0, 2)")
cases(
    "AsStrided",
    "f(x, (2, 2), (1, 2)); f(x, (3, 2), (1, 1), 2); f(v, (2, 3), (0, 1)); f(v, (), (), 2)",
    pytorch=lambda *args: torch.as_strided(*args),
)
cases("AsStrided", "f(i, (3,), (-2,), 5)")
refuses(
    "AsStrided",
    "stride",
    """f(x, (7,), (1,)); f(x, (2,), (1,), 5); f(x, (2,), (-1,)); f(x, (), (), 6); f(x, (2,), ())
    f(x, (3,), (2**63,)); f(x[:0], (1,), (0,))""",
)
refuses("AsStrided", "storage_offset", "f(x, (1,), (1,), -1)")
cases("ExpandDims", "f(x, array([1], 'i8'))", differentiate=False)
