"""Choosing experts, and giving out their seats."""

import numpy

from ._declaring import cases, integers, normal, refuses, uniform
from ._rounding import statistic, wide


def best(scores, count):
    return sorted(range(len(scores)), key=lambda place: -scores[place])[:count]


def gating(x, finished, k):
    count = x.shape[-1]
    powers = numpy.exp(wide(x)).reshape(-1, count)
    weights = numpy.zeros((len(powers), k), x.dtype)
    experts, numbers = numpy.zeros((2, len(powers), k), "i4")
    for t, row in enumerate(powers):
        for j, expert in enumerate(best(row, k)):
            weights[t, j], numbers[t, j] = row[expert] / row.sum(), j * len(powers) + t
            experts[t, j] = count if finished is not None and finished.flat[t] else expert
    return tuple(part.reshape(*x.shape[:-1], k) for part in (weights, experts, numbers))


cases(
    "MoeGatingTopKSoftmax",
    """f(x, array([False, True], '?'), 2); f(x); f(x, k=0); f(x[:0], k=2)
    f(normal(2, 3, 4), mask, 3); f(x.astype('f2'), k=3)""",
    formula=gating,
)
cases("MoeGatingTopKSoftmax", "f(ties, k=2)", formula=gating, differentiate=False)
refuses("MoeGatingTopKSoftmax", "k", "f(x, k=4)")
refuses("MoeGatingTopKSoftmax", "finished", "f(x, mask)")


def top_groups(row, count, kept, judged):
    groups = row.reshape(count, -1)
    chosen = best([sum(sorted(wide(group))[-judged:]) for group in groups], kept)
    return numpy.concatenate([group * (g in chosen) for g, group in enumerate(groups)])


def group_topk(token, _, *counts):
    token[...] = [top_groups(row, *counts) for row in token]
    return token


SCORES = {"scores": normal(3, 12), "ids": numpy.arange(16, dtype="i4"), "shift": uniform(12)}
cases(
    "GroupTopk",
    "f(scores, ids, 4, 2, 2); f(scores, ids, 3, 1); f(scores.astype('f2'), ids, 2, 1, 6)",
    formula=group_topk,
    **SCORES,
)
cases("GroupTopk", "f(ties, ids, 3, 1)", formula=group_topk, differentiate=False, **SCORES)
refuses("GroupTopk", "idx_arr", "f(scores, ids[:4], 4, 2); f(scores, ids[::-1], 4, 2)", **SCORES)
refuses("GroupTopk", "group_num", "f(scores, ids, 5, 2)", **SCORES)
refuses("GroupTopk", "k_inner", "f(scores, ids, 4, 2, 4)", **SCORES)


def add_topk_div(x, bias, groups, kept, n, k, _, is_norm, scale, replicas, table, is_mapped):
    scores = 1 / (1 + numpy.exp(-wide(x)))
    chosen = [best(top_groups(row + wide(bias), groups, kept, n), k) for row in scores]
    weights = numpy.array([row[experts] for row, experts in zip(scores, chosen, strict=True)])
    if is_norm:
        weights *= scale / weights.sum(1, keepdims=True)
    if is_mapped:
        chosen = [[table[e, t % max(replicas[e], 1)] for e in row] for t, row in enumerate(chosen)]
    return statistic(weights, x), numpy.array(chosen, "i4")


MAPPING = {"replicas": integers(0, 4, 12, dtype="i4"), "table": integers(0, 99, 12, 3, dtype="i4")}
cases(
    "FusedAddTopKDiv",
    """f(scores, shift, 4, 2, 2, 3); f(scores, shift, 3, 1, 1, 2, scale=0.5)
    f(scores, shift - 1.2, 4, 2, 1, 5, is_norm=False)
    f(scores.astype('f2'), shift.astype('f2'), 2, 2, 3, 4)
    f(scores, shift, 4, 2, 2, 3, 0, True, 2.5, replicas, table, True)""",
    formula=add_topk_div,
    **SCORES,
    **MAPPING,
)
refuses("FusedAddTopKDiv", "activate_type", "f(scores, shift, 4, 2, 2, 3, 1)", **SCORES)
refuses("FusedAddTopKDiv", "group_topk", "f(scores, shift, 4, 5, 2, 3)", **SCORES)
refuses(
    "FusedAddTopKDiv",
    "mapping_num",
    """f(scores, shift, 4, 2, 2, 3, enable_expert_mapping=True)
    f(scores, shift, 4, 2, 2, 3, 0, True, 2.5, replicas + 1, table, True)""",
    **SCORES,
    **MAPPING,
)


def router(experts, capacity, count, by_choice, threshold=1, probs=0):
    dispatch = numpy.zeros((len(experts), count, capacity), experts.dtype)
    combine, probs = experts * (capacity + 1), numpy.broadcast_to(probs, experts.shape)
    for b in range(len(experts)):
        taken, spent = [0] * count, [0.0] * experts.shape[1]
        for t, j in sorted(numpy.ndindex(experts.shape[1:]), key=lambda choice: choice[by_choice]):
            expert = experts[b, t, j]
            spent[t] += probs[b, t, j]
            if taken[expert] < capacity and spent[t] < threshold:
                dispatch[b, expert, taken[expert]] = t + 1
                taken[expert] += 1
                combine[b, t, j] += taken[expert]
    return dispatch, combine


CHOICES = {"experts": integers(0, 3, 2, 4, 2, dtype="i4"), "probs": uniform(2, 4, 2, high=0.6)}
cases(
    "TopKRouter",
    "f(experts, 2, 3); f(experts, 2, 3, 1); f(experts.astype('i8'), 5, 4); f(experts[:, :0], 1, 3)",
    formula=router,
    **CHOICES,
)
cases(
    "TopPRouter",
    """f(experts, 2, 3, 0, 0.7, probs); f(experts, 2, 3, 1, 0.9, probs); f(experts, 2, 3)
    f(experts, 3, 3, threshold=0.5, router_prob=0.25)""",
    formula=router,
    **CHOICES,
)
refuses("TopKRouter TopPRouter", "input", "f(experts, 2, 2); f(experts - 1, 2, 3)", **CHOICES)
refuses("TopPRouter", "router_prob", "f(experts, 2, 3, 0, 0.5, probs[0])", **CHOICES)
