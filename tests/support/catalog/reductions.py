"""Reductions, scans, sorting and counting."""

import numpy

from ._entries import each, integers, maps, normal

X = normal(3, 4)

each(
    """
    SumExt ReduceSum    x.sum(1, keepdims=True)         x.sum(1, keepdim=True)
    MeanExt ReduceMean  x.mean(1)                       x.mean(1)
    ProdExt ReduceProd  x.prod(1)                       x.prod(1)
    Max                 x.max()                         x.max()
    Min                 x.min()                         x.min()
    ReduceMax           x.max(1)                        x.amax(1)
    ReduceMin           x.min(1)                        x.amin(1)
    ArgMaxExt           x.argmax(1)                     x.argmax(1)
    ArgMinExt           x.argmin(1)                     x.argmin(1)
    Argmax              x.argmax(-1).astype(ax.int32)   x.argmax(-1).int()
    Argmin              x.argmin(-1).astype(ax.int32)   x.argmin(-1).int()
    MaxDim              x.max(1), x.argmax(1)           x.max(1)
    MinDim              x.min(1), x.argmin(1)           x.min(1)
    ArgMaxWithValue     x.argmax(0), x.max(0)           x.max(0)[::-1]
    ArgMinWithValue     x.argmin(0), x.min(0)           x.min(0)[::-1]
    Std                 x.std(1, ddof=1)                x.std(1)
    Var                 x.var(1, ddof=1)                x.var(1)
    StdMean ReduceStd   x.std(1, ddof=1), x.mean(1)     torch.std_mean(x, 1)
    VarMean             x.var(1, ddof=1), x.mean(1)     torch.var_mean(x, 1)
    LogSumExp           ax.special.logsumexp(x, 1)      x.logsumexp(1)
    CumsumExt CumSum    ax.cumsum(x, 1)                 x.cumsum(1)
    CumProd             ax.cumprod(x, 1)                x.cumprod(1)
    Cummax              ax.cummax(x, 1)                 x.cummax(1)
    CumminExt           ax.cummin(x, 1)                 x.cummin(1)
    Kthvalue            ax.kthvalue(x, 2)               x.kthvalue(2)
    TopkExt             ax.topk(x, 2)                   x.topk(2)
    MedianDim           ax.median_with_indices(x, 1)    x.median(1)
    MedianExt           ax.quantile(x, 0.5, method='lower')      x.median()
    ArgSort             ax.argsort(x, stable=True)               x.argsort(stable=True)
    SortExt             ax.sort(x), ax.argsort(x, stable=True)   x.sort(stable=True)
    LinalgVectorNorm    ax.linalg.vector_norm(x, ord=3, axis=1)  torch.linalg.vector_norm(x, 3, 1)
    Norm                ax.linalg.vector_norm(x, ord=1.5)        x.norm(1.5)
    LpNormV2  ax.maximum(ax.linalg.vector_norm(x, axis=1), 1e-12)  x.norm(2, 1).clamp(1e-12)
    """,
    x=X,
)
maps("Nansum", "ax.nansum(x, 1)", "x.nansum(1)", x=numpy.where(X > 0.5, numpy.nan, X))
each(
    """
    Any               x.any()                   x.any()
    AnyExt ReduceAny  x.any(1)                  x.any(1)
    ReduceAll         x.all(1)                  x.all(1)
    CountNonZero      ax.count_nonzero(x, 1)    x.count_nonzero(1)
    """,
    x=numpy.array([[0, 0, 0], [1, 0, 2], [3, 4, 5]]),
)
each(
    """
    Unique2    ax.unique(x, return_inverse=True, return_counts=True)  x.unique(True, True, True)
    UniqueDim  ax.unique(x, False, True, True, axis=0)                x.unique(True, True, True, 0)
    UniqueConsecutive  ax.unique_consecutive(x, True, True)   x.unique_consecutive(True, True)
    """,
    x=integers(2, 7, 2),
)
maps(
    "BincountExt",
    "ax.bincount(x, weights, minlength=6)",
    lambda x, weights: numpy.array([weights[x == k].sum() for k in range(6)]),
    by="a loop",
    x=integers(4, 7),
    weights=normal(7),
)
maps(
    "HistcExt",
    "ax.histogram(x, 5, (-1, 1))[0].astype(x.dtype)",
    "x.histc(5, -1, 1)",
    constant="x",
    x=normal(40),
)
maps(
    "SearchSorted",
    "ax.searchsorted(edges, x, 'right')",
    "torch.searchsorted(edges, x, right=True)",
    edges=numpy.array([1, 3, 3, 6]),
    x=integers(8, 3, 4),
)
