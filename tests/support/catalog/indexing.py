"""Reading and writing by index and by mask."""

import numpy

from ._entries import each, maps, normal

X, Y = normal(3, 4), normal(3, 4, seed=1)
MASK = normal(3, 4, seed=2) > 0
DISTINCT = numpy.array([[3, 0], [1, 2], [0, 3]])
REPEATED = numpy.array([[3, 3], [1, 2], [0, 0]])

each(
    """
    Gather IndexSelect  ax.take(x, index, axis=1)   x.index_select(1, index)
    Take                ax.take(x, index)           x.take(index)
    Index InnerIndex    x[1:, index]                x[1:, index]
    """,
    x=X,
    index=numpy.array([3, 0, 3]),
)
maps(
    "GatherD",
    "ax.take_along_axis(x, index, 1)",
    "x.gather(1, index)",
    backward="GatherDGradV2",
    x=X,
    index=REPEATED,
)
each(
    """
    IndexFillScalar  y = x.copy(); y[:, index] = 7; y      x.index_fill(1, index, 7)
    IndexFillTensor  y = x.copy(); y[:, index] = value; y  x.index_fill(1, index, value)
    """,
    x=X,
    index=numpy.array([3, 0]),
    value=normal(),
)
each(
    """
    IndexAddExt         ax.index_add(x, 0, i, src, alpha=2)  x.index_add(0, i, src, alpha=2)
    InplaceIndexAddExt  ax.add.at(x, i, 2 * src)             _ = x.index_add_(0, i, src, alpha=2)
    """,
    x=X,
    i=numpy.array([2, 0, 2]),
    src=Y,
)
each(
    """
    InplaceIndexPut       x[i, j] = values               _ = x.index_put_((i, j), values)
    InnerInplaceIndexPut  ax.add.at(x, (i, j), values)   _ = x.index_put_((i, j), values, True)
    InplacePut            ax.put(x, j, values)           _ = x.put_(j, values)
    """,
    x=X,
    i=numpy.array([2, 0, 2]),
    j=numpy.array([1, 3, 0]),
    values=normal(3),
)
each(
    """
    Scatter              ax.scatter(x, 1, index, src)          x.scatter(1, index, src)
    ScatterValue         ax.scatter(x, 1, index, 7)            x.scatter(1, index, 7)
    InplaceScatterSrc    ax.put_along_axis(x, index, src, 1)   _ = x.scatter_(1, index, src)
    InplaceScatterValue  ax.put_along_axis(x, index, 7, 1)     _ = x.scatter_(1, index, 7)
    """,
    x=X,
    index=DISTINCT,
    src=normal(3, 2),
)
SCATTERED = {"x": X, "index": REPEATED, "src": normal(3, 2)}
each(
    """
    ScatterAddExt      ax.scatter_add(x, 1, index, src)           x.scatter_add(1, index, src)
    InplaceScatterAdd  x[...] = ax.scatter_add(x, 1, index, src)  _ = x.scatter_add_(1, index, src)
    """,
    **SCATTERED,
)
maps(
    "TensorScatterElements",
    "ax.scatter(x, 1, index, src, reduce='add')",
    "x.scatter_add(1, index, src)",
    **SCATTERED,
)
maps(
    "InplaceScatterSrcReduce",
    "x[...] = ax.scatter(x, 1, index, src, reduce='multiply')",
    "_ = x.copy_(x.clone().scatter_reduce(1, index, src, 'prod'))",
    **SCATTERED,
)
maps(
    "InplaceScatterValueReduce",
    "x[...] = ax.scatter(x, 1, index, 3, reduce='multiply')",
    "_ = x.mul_(torch.ones_like(x).scatter_(1, index, 3, reduce='multiply'))",
    x=X,
    index=REPEATED,
)
each(
    """
    Select SelectV2  ax.where(mask, x, y)           torch.where(mask, x, y)
    MaskedScatter    ax.masked_scatter(x, mask, y)  x.masked_scatter(mask, y)
    """,
    x=X,
    mask=MASK,
    y=Y,
)
each(
    """
    MaskedFill               ax.where(mask, value, x)  x.masked_fill(mask, value)
    InplaceMaskedFillScalar  x[mask] = 7               _ = x.masked_fill_(mask, 7)
    InplaceMaskedFillTensor  x[mask] = value           _ = x.masked_fill_(mask, value)
    """,
    x=X,
    mask=MASK,
    value=normal(),
)
maps(
    "MaskedSelect", "x[mask]", "x.masked_select(mask)", backward="MaskedSelectGrad", x=X, mask=MASK
)
each(
    """
    NonZero       ax.argwhere(x)           x.nonzero()
    NonZeroExt    ax.nonzero(x)            x.nonzero(as_tuple=True)
    InnerNonZero  ax.stack(ax.nonzero(x))  x.nonzero().T
    """,
    x=MASK,
)
