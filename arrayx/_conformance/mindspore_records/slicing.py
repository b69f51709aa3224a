"""Records of views of part of a tensor, and of all its parts."""

RECORDS = {
    "Narrow NarrowView": "f(a, 1, 1, 2)",
    "SelectExtView": "f(a, 1, -1)",
    "Slice": "f(a, (1, 1), (2, -1))",
    "SliceExt SliceExtView": "f(a, 1, 0, 4, 2)",
    "StridedSlice": "f(t, (1, 0, 3), (0, 0, 0), (1, 1, -2), ellipsis_mask=2, shrink_axis_mask=1)",
    "Split": "f(a, 1, 2)",
    "SplitTensor SplitTensorView Chunk ChunkView": "f(a, 2)",
    "SplitWithSize SplitWithSizeView": "f(a, (1, 3), 1)",
    "UnstackExtView": "f(u)",
}
