"""Mixtures of experts and grouped products."""

import numpy
from scipy.special import expit

from ._entries import integers, maps, normal, uniform

LOOP = "A loop over the formula"
EXPERTS = numpy.array([[2, 0], [1, 2], [2, 1], [0, 2]])

maps(
    "MoeGatingTopKSoftmax",
    "weights, experts = nn.moe_gate(x, 2); "
    "weights, ax.where(finished[:, None], x.shape[1], experts), ax.arange(6).reshape(2, 3).T",
    "weights, experts = x.softmax(-1).topk(2); "
    "weights, experts.masked_fill(finished[:, None], 5), torch.tensor([[0, 3], [1, 4], [2, 5]])",
    x=normal(3, 5),
    finished=numpy.array([False, True, False]),
)


def top_groups(row):
    """Two of four groups, each judged by its two best scores."""
    groups = row.reshape(4, -1).copy()
    merits = [sum(sorted(group)[-2:]) for group in groups]
    groups[sorted(range(4), key=merits.__getitem__)[:2]] = 0
    return groups.ravel()


def add_topk_div(x, bias):
    chosen = numpy.array([numpy.argsort(-top_groups(row))[:3] for row in expit(x) + bias])
    weights = numpy.array([expit(row[best]) for row, best in zip(x, chosen, strict=True)])
    return 2.5 * weights / weights.sum(1, keepdims=True), chosen


def group_topk(x):
    x[...] = list(map(top_groups, x))


maps(
    "FusedAddTopKDiv",
    "weights, experts = nn.moe_gate(x, 3, activation='sigmoid', bias=bias, groups=4, top_groups=2, "
    "group_top=2, normalize=True); 2.5 * weights, experts",
    add_topk_div,
    by=LOOP,
    x=normal(3, 12),
    bias=uniform(12),
)
maps("GroupTopk", "x[...] = nn.keep_top_groups(x, 4, 2, 2)", group_topk, by=LOOP, x=uniform(3, 12))


def router(experts, by_choice, probs=None):
    """MindSpore counts tokens from 1, and gives each of 3 experts a spare seat before its 2."""
    dispatch, combine = numpy.zeros((len(experts), 3, 2), int), experts * 3
    for b in range(len(experts)):
        taken, spent = [0] * 3, [0.0] * experts.shape[1]
        for t, j in sorted(numpy.ndindex(experts.shape[1:]), key=lambda x: x[by_choice]):
            expert = experts[b, t, j]
            spent[t] += 0 if probs is None else probs[b, t, j]
            if taken[expert] < 2 and spent[t] < 0.7:
                dispatch[b, expert, taken[expert]] = t + 1
                taken[expert] += 1
                combine[b, t, j] += taken[expert]
    return dispatch, combine


_AS_MINDSPORE = "tokens + 1, experts * 3 + ax.where(seats < 0, 0, seats % 2 + 1)"
maps(
    "TopKRouter",
    f"tokens, seats = nn.moe_route(experts, 3, 2, priority='choice'); {_AS_MINDSPORE}",
    lambda experts: router(experts, 1),
    by=LOOP,
    experts=integers(3, 2, 4, 2),
)
maps(
    "TopPRouter",
    "tokens, seats = nn.moe_route(ax.where(probs.cumsum(-1) < 0.7, experts, -1), 3, 2); "
    + _AS_MINDSPORE,
    lambda experts, probs: router(experts, 0, probs),
    by=LOOP,
    constant="probs",
    experts=integers(3, 2, 4, 2),
    probs=uniform(2, 4, 2, high=0.6),
)


def permute(x, experts, capacity=None):
    copies, places, counts = [], numpy.full(experts.shape, -1), []
    for expert in range(3):
        choices = numpy.argwhere(experts == expert)
        counts.append(len(choices))
        for t, j in choices[:capacity]:
            places[t, j] = len(copies)
            copies.append(x[t])
        copies += [0 * x[0]] * ((capacity or 0) - len(choices))
    shape = (3, capacity, -1) if capacity else (len(copies), -1)
    return numpy.reshape(copies, shape), places, numpy.array(counts)


ROUTED = {"by": LOOP, "x": normal(4, 3), "experts": EXPERTS}
maps(
    "MoeTokenPermute",
    "nn.moe_permute(x, experts, 3)[:2]",
    lambda x, experts: permute(x, experts)[:2],
    backward="MoeTokenPermuteGrad",
    **ROUTED,
)
maps(
    "MoeInitRouting",
    "copies, places, counts = nn.moe_permute(x, experts, 3); "
    "copies, places.T.ravel(), ax.arange(3).repeat(counts)",
    lambda x, experts: (
        permute(x, experts)[0],
        permute(x, experts)[1].ravel("F"),
        numpy.sort(experts, None),
    ),
    **ROUTED,
)
maps(
    "MoeInitRoutingV2",
    "nn.moe_permute(x, experts, 3, capacity=3)",
    lambda x, experts: permute(x, experts, 3),
    **ROUTED,
)


def routing_quant(x, experts, smooth):
    copies, places, counts = permute(x, experts)
    copies *= smooth[numpy.sort(experts, None)]
    scale = abs(copies).max(1) / 127
    return numpy.rint(copies / scale[:, None]).astype("i1"), scale, places, counts


maps(
    "MoeInitRoutingQuantV2",
    "copies, places, counts = nn.moe_permute(x, experts, 3); "
    "nn.dynamic_quantize(copies, smooth.repeat(counts, 0)), places, counts",
    routing_quant,
    smooth=uniform(3, 3),
    **ROUTED,
)
maps(
    "MoeComputeExpertTokens",
    "ax.bincount(experts, minlength=5).cumsum()",
    lambda experts: numpy.array([(experts <= e).sum() for e in range(5)]),
    by=LOOP,
    experts=numpy.array([0, 0, 1, 3, 3, 3]),
)
maps(
    "MoeTokenUnpermute InnerMoeTokenUnpermute",
    "nn.moe_unpermute(x, places.reshape(probs.shape), probs)",
    "(x.index_select(0, places).reshape(3, 2, 4) * probs[..., None]).sum(1)",
    backward="MoeTokenUnpermuteGrad",
    x=normal(6, 4),
    places=numpy.array([4, 0, 5, 2, 1, 3]),
    probs=uniform(3, 2),
)


def finalize(x, skip1, skip2, bias, scales, places, experts):
    out = skip1 + skip2
    for t, j in numpy.ndindex(experts.shape):
        out[t] += scales[t, j] * (x[places[t + j * len(out)]] + bias[experts[t, j]])
    return out


maps(
    "MoeFinalizeRouting",
    "skip1 + skip2 + nn.moe_unpermute(x, places.reshape(-1, len(scales)).T, scales) "
    "+ nn.moe_unpermute(bias, experts, scales)",
    finalize,
    by=LOOP,
    x=normal(8, 2),
    skip1=normal(4, 2),
    skip2=normal(4, 2, seed=1),
    bias=normal(3, 2),
    scales=uniform(4, 2),
    places=numpy.array([4, 0, 5, 7, 2, 1, 6, 3]),
    experts=EXPERTS,
)

GROUPS = {"x": normal(5, 3), "w": normal(3, 3, 2)}
maps(
    "Gmm GmmV2",
    "nn.grouped_matmul(x, w, sizes)",
    "torch.cat([part @ w[g] for g, part in enumerate(x.split(sizes.tolist()))])",
    backward="GmmBackward GmmV2Backward GmmBackwardFusion GmmV2BackwardFusion",
    sizes=numpy.array([2, 0, 3]),
    **GROUPS,
)
maps(
    "GroupedMatmul GroupedMatmulV2",
    "nn.grouped_matmul(x, w, ax.diff(ends, prepend=0), bias)",
    "torch.cat([part @ w[g] + bias[g] for g, part in enumerate(x.tensor_split(ends[:-1]))])",
    ends=numpy.array([1, 4, 5]),
    bias=normal(3, 2),
    **GROUPS,
)
maps(
    "GroupedMatmulV4",
    "nn.grouped_matmul(x, w, sizes, bias) * scale.repeat(sizes, 0) * token_scale[:, None]",
    lambda x, w, sizes, bias, scale, token_scale: numpy.array(
        [
            (x[t].astype(int) @ w[g] + bias[g]) * scale[g] * token_scale[t]
            for t, g in enumerate([0, 0, 1])
        ]
    ),
    by=LOOP,
    x=(integers(256, 3, 4) - 128).astype("i1"),
    w=(integers(256, 2, 4, 2) - 128).astype("i1"),
    sizes=numpy.array([2, 1]),
    bias=integers(99, 2, 2).astype("i4"),
    scale=uniform(2, 2) / 100,
    token_scale=uniform(3),
)
maps(
    "InplaceGroupedMatmulAdd",
    "out += nn.grouped_matmul(x.T, w, ax.diff(ends, prepend=0))",
    "out += torch.stack([x[:2].T @ w[:2], x[2:].T @ w[2:]])",
    x=normal(5, 3),
    w=normal(5, 2),
    ends=numpy.array([2, 5]),
    out=normal(2, 3, 2),
)
maps(
    "InplaceMatmulAdd",
    "out += x.T @ w",
    "out.addmm_(x.T, w); None",
    x=normal(5, 3),
    w=normal(5, 2),
    out=normal(3, 2),
)
maps(
    "TransposeBatchMatmulTranspose",
    "(x.transpose(1, 0, 2) @ w).transpose(1, 0, 2)",
    "torch.einsum('mbk,bkn->mbn', x, w)",
    x=normal(3, 2, 4),
    w=normal(2, 4, 2),
)
maps(
    "FFNExt",
    "nn.feed_forward(x, w1, w2, b1, b2, activation='fastgelu', group_sizes=sizes)",
    "g = torch.repeat_interleave(sizes); h = torch.einsum('tk,tkn->tn', x, w1[g]) + b1[g]; "
    "h = h / (1 + torch.exp(-1.702 * h.abs())) * torch.exp(0.851 * (h - h.abs())); "
    "torch.einsum('tk,tkn->tn', h, w2[g]) + b2[g]",
    x=normal(5, 3),
    w1=normal(2, 3, 4),
    w2=normal(2, 4, 3),
    b1=normal(2, 4),
    b2=normal(2, 3),
    sizes=numpy.array([2, 3]),
)
