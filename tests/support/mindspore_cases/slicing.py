"""Views of part of a tensor, and of all its parts."""

from numpy import s_

from ._declaring import cases, normal, refuses, torch

U = normal(3, 4, 5)

cases(
    "Narrow NarrowView",
    "f(x, 1, 1, 2); f(t, -2, -2, 2); f(i, 0, 2, 0)",
    pytorch=lambda *args: torch.narrow(*args),
)
refuses("Narrow", "start", "f(v, 0, 4, 0); f(v, 0, -4, 1)")
refuses("Narrow", "length", "f(v, 0, 2, 2); f(v, 0, 1, -1)")
cases("SelectExtView", "f(t, 1, 2); f(v, 0, -1); f(i, -1, 0)", pytorch=lambda x, *at: x.select(*at))
refuses("SelectExtView", "index", "f(v, 0, 3); f(v, 0, -4)")
cases("Slice", "f(t, (0, 1, 1), (1, 2, 1)); f(i, (0, 1), (-1, -1)); f(i, (2, 0), (0, 1))")
refuses("Slice", "begin", "f(x, (-1, 0), (1, 1)); f(x, (0,), (1,)); f(x, (3, 0), (0, 1))")
refuses("Slice", "size", "f(x, (0, 1), (1, 3)); f(x, (0, 0), (1, -2))")
cases(
    "SliceExt SliceExtView",
    "f(u, 2, 1, 5, 2); f(v, 0, -9, 9, 2); f(x, -1, -3, -1, 1); f(i, 0, 2, 1, 1)",
    u=U,
    pytorch=lambda *args: torch.ops.aten.slice(*args),
)
refuses("SliceExt", "step", "f(v, 0, 2, 0, -1); f(v, 0, 0, 2, 0)")

cases(
    "StridedSlice",
    """f(u, (1, 0, -4), (3, 9, -1), (1, 2, 2)); f(u, (1,), (2,), (1,)); f(i, (1, 1), (0, 3), (1, 1))
    f(u, (-1, 1), (0, 3), (1, 1), shrink_axis_mask=1)""",
    u=U,
)
# MindSpore's backward pass fails on these, or disagrees with its forward pass.
cases(
    "StridedSlice",
    """f(u, (2, 3), (0, -9), (-1, -2)); f(u, (1, 1), (2, 2), (1, 2), 1, 2)
    f(v, (2,), (0,), (1,), begin_mask=1, shrink_axis_mask=1)
    f(u, (1, 1, 1), (2, 2, 3), (1, 1, 1), ellipsis_mask=2)""",
    u=U,
    differentiate=False,
)
cases(
    "StridedSlice",
    "f(u, (1, 0, 0, 3), (0,) * 4, (1, 1, 1, -2), 0, 8, 2, 6, 5)",
    u=U,
    formula=lambda x, *_: x[1, ..., None, 3::-2],
)
KEYS = {
    "f(u, (1, 1), (2, 2), (1, -1), 2, 3)": s_[1:, ::-1],
    "f(u, (1, 1), (2, 3), (1, 1), ellipsis_mask=1)": s_[..., 1:3],
    "f(u, (1, 1), (2, 3), (1, 1), new_axis_mask=1)": s_[None, 1:3],
    "f(u, (1,), (2,), (1,), new_axis_mask=2, shrink_axis_mask=4)": s_[1:2],
    "f(u, (9,), (-9,), (-1,))": s_[::-1],
}
for call, key in KEYS.items():
    cases(
        "StridedSlice",
        call,
        u=U,
        formula=lambda x, *_, key=key: x[key],
        fault="On a CPU it ignores the masks in the gradient, and reads wrong elements with some "
        "masks or backwards from past the end.",
    )
refuses("StridedSlice", "strides", "f(v, (0,), (1,), (0,)); f(v, (0,), (1,), (1, 1))")
refuses("StridedSlice", "strides", "f(v, (1,), (0,), (-1,), shrink_axis_mask=1)")
refuses("StridedSlice", "begin", "f(v, (3,), (4,), (1,), shrink_axis_mask=1)")
refuses("StridedSlice", "begin", "f(v, (0, 0), (1, 1), (1, 1))")
refuses("StridedSlice", "ellipsis_mask", "f(x, (0, 0), (1, 1), (1, 1), ellipsis_mask=3)")

cases("Split", "f(t, 0, 2); f(x); f(i, -1, 3); f(i[:0], 0, 2)")
refuses("Split", "output_num", "f(v, 0, 2); f(v, 0, 0)")
cases(
    "SplitTensor SplitTensorView",
    "f(v, 2); f(t, 1, -1); f(x, 9, 1); f(i[:0], 2)",
    pytorch=lambda *args: torch.split(*args),
)
cases(
    "SplitWithSize SplitWithSizeView",
    "f(v, (1, 2)); f(t, [2, 0, 1], -2)",
    pytorch=lambda *args: torch.split(*args),
)
refuses("SplitTensor", "split_size", "f(v, 0)")
refuses("SplitWithSize", "split_size", "f(v, (1, 1)); f(v, (4, -1))")
cases("Chunk ChunkView", "f(v, 2); f(u, 4, -1); f(i, 5, 1); f(i[:0], 3)", u=U)
refuses("Chunk", "chunks", "f(v, 0)")
cases("UnstackExtView", "f(x); f(t, -2); f(v)", pytorch=lambda *args: torch.unbind(*args))
