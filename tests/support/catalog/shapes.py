"""Making, viewing, joining and splitting arrays."""

import numpy

from ._entries import each, maps, normal, satisfies, views

X, Y, CUBE = normal(3, 4), normal(3, 4, seed=1), normal(2, 3, 4)

each(
    """
    Arange Range    ax.arange(1, 9, 3)                 torch.arange(1, 9, 3)
    LinSpaceExt     ax.linspace(0, 2, 5, dtype='f4')   torch.linspace(0, 2, 5)
    Eye             ax.eye(2, 3, dtype='f4')           torch.eye(2, 3)
    Ones            ax.ones((2, 3), 'f4')              torch.ones(2, 3)
    Zeros           ax.zeros((2, 3), 'f4')             torch.zeros(2, 3)
    FillScalar      ax.full((2, 3), 7)                 torch.full((2, 3), 7)
    ScalarToTensor  ax.asarray(1.5, 'f4')              torch.tensor(1.5)
    TupleToTensor   ax.asarray((1, 2, 3))              torch.tensor((1, 2, 3))
    """
)
each(
    """
    FullLike      ax.full_like(x, 7)                    torch.full_like(x, 7)
    OnesLikeExt   ax.ones_like(x)                       torch.ones_like(x)
    ZerosLikeExt  ax.zeros_like(x)                      torch.zeros_like(x)
    NewFull       ax.full_like(x, 7, shape=(2, 5))      x.new_full((2, 5), 7)
    NewOnes       ax.ones_like(x, shape=(2, 5))         x.new_ones(2, 5)
    NewZeros      ax.zeros_like(x, shape=(2, 5))        x.new_zeros(2, 5)
    Cast          x.astype(ax.int32)                    x.to(torch.int32)
    Contiguous    ax.ascontiguousarray(x.T)             x.T.contiguous()
    DiagExt       ax.diag(x, 1)                         x.diag(1)
    TrilExt       ax.tril(x, 1)                         x.tril(1)
    Triu          ax.triu(x, -1)                        x.triu(-1)
    Repeat        ax.tile(x, (2, 1, 2))                 x.repeat(2, 1, 2)
    Tile          ax.tile(x, (2,))                      x.tile(2)
    ReverseV2     ax.flip(x, (0, 1))                    x.flip(0, 1)
    Roll          ax.roll(x, (1, -2), (0, 1))           x.roll((1, -2), (0, 1))
    InplaceZero   x[...] = 0                            _ = x.zero_()
    InplaceFillScalar    x.fill(7)                      _ = x.fill_(7)
    InplaceFillDiagonal  ax.fill_diagonal(x, 7)         _ = x.fill_diagonal_(7)
    RepeatInterleaveInt  ax.repeat(x, 2, axis=1)        x.repeat_interleave(2, 1)
    Clone Copy Identity  x.copy()                       x.clone()
    InplaceStopGradient  x[...] = ax.stop_gradient(x)   _ = x.copy_(x.detach().clone())
    """,
    x=X,
)
each(
    """
    Concat SequenceConcat  ax.concatenate([x, y], 1)  torch.cat([x, y], 1)
    StackExt               ax.stack([x, y], 1)        torch.stack([x, y], 1)
    Assign InplaceCopy     x[...] = y                 _ = x.copy_(y)
    """,
    x=X,
    y=Y,
)
each(
    """
    FillTensor         ax.full_like(x, value)  value.expand(3, 4).clone()
    InplaceFillTensor  x.fill(value)           _ = x.fill_(value)
    """,
    x=X,
    value=normal(),
)
maps("TypeAs", "x.astype(y.dtype)", "x.type_as(y)", x=numpy.arange(4), y=X)
maps(
    "Meshgrid",
    "ax.meshgrid(x, y, indexing='xy')",
    "torch.meshgrid(x, y, indexing='xy')",
    x=normal(3),
    y=normal(4),
)
maps(
    "RepeatInterleaveTensor",
    "ax.repeat(x, repeats, axis=0)",
    "x.repeat_interleave(repeats, 0)",
    backward="RepeatInterleaveGrad",
    x=X,
    repeats=numpy.array([2, 0, 3]),
)
each(
    """
    Reshape View                 x.reshape(4, 6)                   x.view(4, 6)
    FlattenExt                   x.reshape(x.shape[0], -1)         x.flatten(1)
    BroadcastTo BroadcastToView  ax.broadcast_to(x, (2, 2, 3, 4))  x.expand(2, 2, 3, 4)
    ExpandDims ExpandDimsView    ax.expand_dims(x, 1)              x.unsqueeze(1)
    Transpose TransposeView      x.transpose(2, 0, 1)              x.permute(2, 0, 1)
    TransposeExtView             x.swapaxes(0, 2)                  x.transpose(0, 2)
    Diagonal DiagonalView        x.diagonal(1, 1, 2)               x.diagonal(1, 1, 2)
    Narrow NarrowView            x[:, :, 1:3]                      x.narrow(2, 1, 2)
    SelectExtView                x[:, 1]                           x.select(1, 1)
    Slice                        x[0:1, 1:3, 1:4]                  x[0:1, 1:3, 1:4]
    SliceExt SliceExtView        x[:, :, 0:4:2]                    x[:, :, 0:4:2]
    StridedSlice                 x[1, ..., None, 1::2]             x[1, ..., None, 1::2]
    Split                        ax.split(x, 2, axis=2)            x.tensor_split(2, 2)
    UnstackExtView               ax.unstack(x, axis=1)             x.unbind(1)
    SplitTensor SplitTensorView  ax.split(x, range(3, x.shape[2], 3), axis=2)  x.split(3, 2)
    SplitWithSize SplitWithSizeView  ax.split(x, ax.cumsum([1, 3])[:-1], 2)  x.split([1, 3], 2)
    """,
    views,
    x=CUBE,
)
views(
    "Chunk ChunkView",
    "size = -(-len(x) // 3); ax.split(x, range(size, len(x), size))",
    "x.chunk(3)",
    x=normal(7, 2),
)
views("TExt", "x.T", "x.t()", x=X)
views("Squeeze", "x.squeeze(1)", "x.squeeze(1)", x=normal(3, 1, 2))
views("ExpandAs", "ax.broadcast_to(x, y.shape)", "x.expand_as(y)", x=X, y=CUBE)
views("ViewAs", "x.reshape(y.shape)", "x.view_as(y)", x=X, y=normal(2, 6))
views(
    "AsStrided",
    "ax.lib.stride_tricks.as_strided(x[1:], (3, 2), (2 * x.itemsize, 3 * x.itemsize))",
    "x.as_strided((3, 2), (2, 3), 1)",
    x=normal(9),
)


def has_layout(shape, dtype):
    def judge(result, *samples):
        assert (result.shape, result.dtype) == (shape, dtype)

    return judge


BY = "its shape and dtype"
satisfies("Empty", "ax.empty((2, 5), 'f4')", has_layout((2, 5), "f4"), by=BY)
satisfies("EmptyLike", "ax.empty_like(x)", has_layout((3, 4), "f8"), by=BY, x=X)
satisfies("NewEmpty", "ax.empty_like(x, shape=(2, 5))", has_layout((2, 5), "f8"), by=BY, x=X)

maps(
    "CustomExt",
    "f = ax.custom_vjp(lambda x: ax.sin(x)); "
    "f.defvjp(lambda x: (f(x), x), lambda x, dy: (dy * ax.cos(x),)); f(x)",
    "x.sin()",
    x=X,
)
maps(
    "CellBackwardHook",
    "hook = ax.custom_vjp(lambda x: x.copy()); "
    "hook.defvjp(lambda x: (x.copy(), None), lambda _, dy: (2 * dy,)); hook(x)",
    "y = x.clone(); y.register_hook(lambda dy: 2 * dy); y",
    x=X,
)
