import numpy

from ._entries import integers, maps, normal, uniform

X, G = normal(2, 4, 3), normal(2, 4, 3, seed=1)
AFFINE = {"x": X, "w": normal(4), "b": normal(4, seed=1)}
LAST = {"x": X, "w": normal(3), "b": normal(3, seed=1)}
RUNNING = {"mean": normal(4, seed=2), "var": uniform(4)}
STATS = {"mean": normal(4, seed=2), "invstd": uniform(4)}
SUMMED = (0, 2)


def same(operators, code, backward="", **samples):
    oracle = code.replace("nn.", "F.")
    maps(operators, code, oracle, backward=backward, constant="mean var", **samples)


same("Dense", "nn.linear(x, w, b)", x=X, w=normal(5, 3), b=normal(5))

# Norms

TRAINING = "nn.batch_norm(x, mean, var, w, b, training=True, momentum=0.1)"
same("BatchNorm BatchNormExt", TRAINING, "BatchNormGrad BatchNormGradExt", **AFFINE, **RUNNING)
same(
    "BatchNormWithActivation",
    f"nn.relu({TRAINING})",
    "BatchNormGradWithActivation",
    **AFFINE,
    **RUNNING,
)
same(
    "BatchNormWithAddAndActivation",
    f"nn.relu({TRAINING} + z)",
    "BatchNormGradWithAddAndActivation",
    **AFFINE,
    **RUNNING,
    z=G,
)
same("GroupNorm", "nn.group_norm(x, 2, w, b)", "GroupNormGrad", **AFFINE)
same("LayerNormExt", "nn.layer_norm(x, (3,), w, b)", "LayerNormGradExt", **LAST)
same(
    "LayerNorm LayerNormV3",
    "nn.layer_norm(x, x.shape[begin_norm_axis:], w, b, eps=1e-7)",
    "LayerNormGrad LayerNormGradV3",
    **LAST,
    begin_norm_axis=2,
)
same("RmsNorm", "nn.rms_norm(x, w.shape, w, eps=1e-6)", "RmsNormGrad", x=X, w=normal(3))

for name, call, samples in (
    ("BatchNormGradGrad", "batch_norm(x, None, None, w, b, training=True)", AFFINE),
    ("LayerNormGradGrad", "layer_norm(x, w.shape, w, b)", LAST),
):
    spelling, oracle = (
        f"first = lambda x, w, dy: {vjp}(lambda x, w, b: {nn}.{call}, x, w, b)[1](dy); "
        f"{vjp}(first, x, w, dy)[1]((ddx, ddw, ddb))"
        for vjp, nn in (("ax.vjp", "nn"), ("torch.func.vjp", "F"))
    )
    turns = {"dy": G, "ddx": normal(2, 4, 3, seed=2), "ddw": samples["b"], "ddb": samples["w"]}
    maps(name, spelling, oracle, constant=" ".join([*samples, *turns]), **samples, **turns)

# Batch norm over several processes

maps(
    "BatchNormStats",
    "nn.batch_norm_stats(x, eps)",
    lambda x, eps: (x.mean(SUMMED), (x.var(SUMMED) + eps) ** -0.5),
    x=X,
    eps=1e-5,
)
maps(
    "BatchNormElemt",
    "nn.batch_norm_elemt(x, w, b, mean, invstd)",
    lambda x, w, b, mean, invstd: ((x.mT - mean) * invstd * w + b).mT,
    **AFFINE,
    **STATS,
)


def pooled(x, means, invstds, mean, var, counts):
    """The statistics of made-up values that have each part's mean and variance."""
    signs = [numpy.resize([1, -1], (n, 1)) for n in counts]
    parts = zip(means, numpy.sqrt(invstds**-2.0 - 1e-5), signs, strict=True)
    values = numpy.concatenate([centre + sign * spread for centre, spread, sign in parts])
    mean += 0.1 * (values.mean(0) - mean)
    var += 0.1 * (values.var(0, ddof=1) - var)
    return values.mean(0), (values.var(0) + 1e-5) ** -0.5


maps(
    "BatchNormGatherStatsWithCounts",
    "nn.batch_norm_gather_stats_with_counts(x, means, invstds, mean, var, 0.1, 1e-5, counts)",
    pooled,
    by="NumPy, on the pooled values",
    constant="x means invstds mean var",
    x=X,
    means=normal(3, 4),
    invstds=uniform(3, 4),
    **RUNNING,
    counts=numpy.array([2, 6, 4]),
)


def reduced_slopes(dy, x, mean, invstd):
    products = numpy.einsum("ncl,nlc->c", dy, x.mT - mean)
    return dy.sum(SUMMED), products, products * invstd, dy.sum(SUMMED)


maps(
    "BatchNormReduceGrad",
    "nn.batch_norm_backward_reduce(dy, x, mean, invstd)",
    reduced_slopes,
    dy=G,
    x=X,
    **STATS,
)
maps(
    "BatchNormElemtGrad",
    "stats = nn.batch_norm_stats(x, 1e-5); "
    "sums = nn.batch_norm_backward_reduce(dy, x, *stats)[:2]; "
    "nn.batch_norm_backward_elemt(dy, x, *stats, w, *sums, counts)",
    "torch.autograd.grad(F.batch_norm(x.requires_grad_(), None, None, w, training=True), x, dy, "
    "create_graph=True)",
    dy=G,
    x=X,
    w=normal(4),
    counts=numpy.array([6]),
)

# Embeddings and dropout

same(
    "Embedding",
    "nn.embedding(labels, w, padding_idx=1, max_norm=1.5, scale_grad_by_freq=True)",
    "EmbeddingDenseBackward",
    labels=integers(4, 2, 3),
    w=normal(5, 3),
)
maps(
    "OneHot OneHotExt",
    "ax.moveaxis(ax.where(nn.one_hot(labels, 5), on, off), -1, axis)",
    lambda labels, on, off, axis: numpy.moveaxis(off + (on - off) * numpy.eye(5)[labels], -1, axis),
    labels=integers(5, 2, 3),
    on=normal(),
    off=normal(seed=1),
    axis=1,
)


def kept(shape, p):
    return numpy.random.default_rng(0).random(shape) >= p


maps(
    "Dropout DropoutExt FuncDropoutExt",
    "nn.dropout(x, p, rng=ax.random.default_rng(0))",
    lambda x, p: x * kept(x.shape, p) / (1 - p),
    backward="DropoutGradExt",
    x=X,
    p=0.3,
)
maps("DropoutGenMaskExt", "ax.random.default_rng(0).random(shape) >= p", kept, shape=(3, 4), p=0.3)
maps(
    "DropoutDoMaskExt",
    "x * mask / (1 - p)",
    lambda x, mask, p: numpy.where(mask, x / (1 - p), 0),
    x=X,
    mask=kept(X.shape, 0.3),
    p=0.3,
)
