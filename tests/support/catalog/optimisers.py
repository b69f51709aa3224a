"""Optimiser steps, each from a state in the middle of training."""

import numpy

from ._entries import maps, normal, omits, uniform

W, G, M = (normal(3, 2, seed=seed) for seed in range(3))
V = uniform(3, 2)
PAPER = "the published formula"


def adam_step(w, g, m, v, top=None, *, decay, step):
    """`step` is None for no bias correction."""
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
    top = None if top is None else numpy.maximum(top, v)
    mean, square = m, v if top is None else top
    if step is not None:
        mean, square = mean / (1 - 0.9**step), square / (1 - 0.999**step)
    return w - 0.1 * (mean / (numpy.sqrt(square) + 1e-8) + decay * w), m, v, top


STATE = "state = {'step': 2, 'exp_avg': m, 'exp_avg_sq': v"
RESULTS = ".update(w, g, state); w, state['exp_avg'], state['exp_avg_sq']"
maps(
    "AdamW ApplyAdamW",
    f"{STATE}, 'max_exp_avg_sq': top}}; "
    f"w, state = ax.optim.adamw(0.1, amsgrad=True, maximize=True){RESULTS}",
    lambda w, g, m, v, top: adam_step(w, -g, m, v, top, decay=0.01, step=3)[:3],
    by=PAPER,
    w=W,
    g=G,
    m=M,
    v=V,
    top=uniform(3, 2, seed=1),
)
maps(
    "AdamWeightDecay",
    f"{STATE}}}; w, state = ax.optim.adamw(0.1, bias_correction=False){RESULTS}",
    lambda w, g, m, v: adam_step(w, g, m, v, decay=0.01, step=None),
    by=PAPER,
    w=W,
    g=G,
    m=M,
    v=V,
)


def came_steps(w, g):
    """Two steps, as in "CAME: Confidence-guided Adaptive Memory Efficient Optimization"."""
    m = r = c = big_r = big_c = 0
    for gradient in (g, g[::-1]):
        r = 0.999 * r + 0.001 * (gradient**2 + 1e-30).sum(1)
        c = 0.999 * c + 0.001 * (gradient**2 + 1e-30).sum(0)
        u = gradient / numpy.sqrt(numpy.outer(r, c) / r.sum())
        u = u / max(1, numpy.sqrt(numpy.mean(u**2)))
        m = 0.9 * m + 0.1 * u
        big_r = 0.9999 * big_r + 0.0001 * ((u - m) ** 2 + 1e-16).sum(1)
        big_c = 0.9999 * big_c + 0.0001 * ((u - m) ** 2 + 1e-16).sum(0)
        w = w - 0.1 * m / numpy.sqrt(numpy.outer(big_r, big_c) / big_r.sum())
    return w


maps(
    "ApplyCamePart2 ApplyCamePart3 ApplyCamePart4",
    "came = ax.optim.came(0.1); w, state = came.update(w, g, came.init(w)); "
    "came.update(w, g[::-1], state)[0]",
    came_steps,
    by=f"{PAPER}, for the whole step of which this is a stage",
    w=W,
    g=G,
)


def on_rows(operator, optimiser, step, **slots):
    """`step` gives a row's new value and slots from the old ones, after its gradient."""

    def oracle(table, keys, g, **slots):
        for key in set(keys):
            table[key], *new = step(
                table[key], g[keys == key].sum(0), *[x[key] for x in slots.values()]
            )
            for slot, row in zip(slots.values(), new, strict=False):
                slot[key] = row

    state = "".join(f", '{name}': {name}" for name in slots)
    maps(
        operator,
        f"ax.optim.{optimiser}.update_rows(table, keys, g, {{'step': 2{state}}})",
        oracle,
        by=PAPER,
        table=W,
        keys=numpy.array([2, 0, 2]),
        g=G,
        **slots,
    )


def rmsprop_step(w, g, square, velocity):
    square = 0.99 * square + 0.01 * g**2
    velocity = 0.9 * velocity + g / (numpy.sqrt(square) + 1e-8)
    return w - 0.1 * velocity, square, velocity


def ftrl_step(w, g, n, z):
    z = z + g - w * (numpy.sqrt(n + g**2) - numpy.sqrt(n)) / 0.1
    pulled = -(z - numpy.sign(z) * 2) / (numpy.sqrt(n + g**2) / 0.1 + 2 * 0.3)
    return numpy.where(abs(z) > 2, pulled, 0), n + g**2, z


on_rows("EmbeddingApplySgd", "sgd(0.1)", lambda w, g: [w - 0.1 * g])
on_rows(
    "EmbeddingApplyAdaGrad",
    "adagrad(0.1, eps=0)",
    lambda w, g, total: (w - 0.1 * g / numpy.sqrt(total + g**2), total + g**2),
    sum=V,
)
for operator, name, decay in [("Adam", "adam", 0), ("AdamW", "adamw", 0.01)]:
    on_rows(
        f"EmbeddingApply{operator}",
        f"{name}(0.1)",
        lambda *row, decay=decay: adam_step(*row, decay=decay, step=3),
        exp_avg=M,
        exp_avg_sq=V,
    )
on_rows(
    "EmbeddingApplyRmsprop",
    "rmsprop(0.1, momentum=0.9)",
    rmsprop_step,
    square_avg=V,
    momentum_buffer=M,
)
on_rows("EmbeddingApplyFtrl", "ftrl(0.1, l1=2, l2=0.3)", ftrl_step, sum=V, linear=M)

omits(
    "EmbeddingFeatureMappingFileSize EmbeddingFeatureMappingFind EmbeddingFeatureMappingImport",
    "It works on the named tables and export files of Ascend's embedding service, which MindSpore "
    "does not describe. A table here is an array, which `ax.tree.save` stores.",
)
omits(
    "EmbeddingTableEvict",
    "It drops stale keys from a hash table on Ascend's parameter servers. A table here is an array "
    "with a fixed set of rows.",
)
