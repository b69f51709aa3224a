"""Sorting tokens by expert, and merging the answers."""

import numpy

from ._declaring import array, cases, normal, refuses, uniform
from ._rounding import dynamic, rounded, wide

ROUTED = {
    "tokens": normal(4, 3),
    "experts": array([[2, 0], [1, 2], [2, 1], [0, 2]], "i4"),
    "numbers": numpy.arange(8, dtype="i4").reshape(2, 4).T,
}


def routing(x, numbers, experts, active):
    queue = sorted(numpy.ndindex(experts.shape), key=experts.__getitem__)
    places = numpy.zeros(experts.size, "i4")
    for place, choice in enumerate(queue):
        places[numbers[choice]] = place
    owners = [numbers[choice] % len(x) for choice in queue]
    return x[owners[: active * experts.shape[1]]], places, numpy.sort(experts, None)


cases(
    "MoeInitRouting",
    """f(tokens, numbers, experts, 4); f(tokens, numbers, experts, 1)
    f(tokens, numbers, experts, 0)
    f(tokens.astype('f2'), numbers[::-1], experts * 50, 9)""",
    formula=routing,
    **ROUTED,
)
refuses("MoeInitRouting", "row_idx", "f(tokens, numbers + 1, experts, 4)", **ROUTED)
refuses("MoeInitRouting", "expert_idx", "f(tokens, numbers, -experts, 4)", **ROUTED)


def routing_v2(x, experts, active, capacity, count, pads, tally, wants_counts):
    copies, places, counts = [], numpy.full(experts.shape, -1, "i4"), []
    for expert in range(max(count, experts.max() + 1)):
        choices = numpy.argwhere(experts == expert)
        counts.append(len(choices))
        for t, j in choices[: capacity if pads else None]:
            places[t, j] = len(copies)
            copies.append(x[t])
        copies += [0 * x[0]] * (capacity - len(choices)) * pads
    copies = numpy.reshape(copies, (count, capacity, -1)) if pads else copies[: active or None]
    none = [0] * count
    first = none if pads else [none, numpy.cumsum(counts), counts][tally]
    second = counts if pads and wants_counts else none
    return numpy.array(copies, x.dtype), places.ravel(), array(first, "i4"), array(second, "i4")


cases(
    "MoeInitRoutingV2",
    """f(tokens, experts, 0, 0, 4, 0, 1, False); f(tokens, experts, 5, 0, 3, 0, 2, True)
    f(tokens, experts, 0, 0, 0, 0, 0, False); f(tokens, experts, 2, 3, 4, 1, 1, True)
    f(tokens.astype(bfloat16), experts, 0, 1, 3, 1, 0, False)""",
    formula=routing_v2,
    **ROUTED,
)
refuses("MoeInitRoutingV2", "expert_idx", "f(tokens, experts, 0, 0, 2, 0, 1, False)", **ROUTED)
refuses("MoeInitRoutingV2", "expert_capacity", "f(tokens, experts, 0, 0, 3, 1, 0, True)", **ROUTED)


def routing_quant(x, experts, *options):
    *options, is_dynamic, scale, offset = options
    if not is_dynamic:
        copies, *rest = routing_v2(rounded(wide(x) * scale + offset), experts, *options)
        return copies, *rest, numpy.zeros(copies[..., 0].size, "f4")
    copies, places, *tallies = routing_v2(wide(x), experts, *options)
    rows = copies.reshape(-1, x.shape[1])
    for place, expert in zip(places, experts.flat, strict=True):
        if scale is not None and 0 <= place < len(rows):
            rows[place] *= scale[expert % len(scale)]
    levels, scales = dynamic(rows, None, x)
    return levels.reshape(copies.shape), places, *tallies, scales


cases(
    "MoeInitRoutingQuantV2",
    """f(tokens, experts, 0, 0, 3, 0, 1, False, 1, smooth)
    f(tokens, experts, 0, 0, 3, 0, 0, False, 1)
    f(tokens, experts, 5, 0, 3, 0, 2, False, 1, smooth)
    f(tokens, experts, 0, 3, 3, 1, 0, True, 1, smooth)
    f(tokens.astype('f2'), experts, 0, 0, 3, 0, 2, False, 1, smooth[:1])
    f(tokens, experts, 0, 0, 3, 0, 1, False, 0, array([90]), array([3]))
    f(tokens, experts, 0, 3, 3, 1, 0, True, 0, array([20]), array([-7]))""",
    formula=routing_quant,
    smooth=uniform(3, 3),
    **ROUTED,
)
refuses("MoeInitRoutingQuantV2", "scale", "f(tokens, experts, 0, 0, 3, 0, 0, False, 0)", **ROUTED)
refuses(
    "MoeInitRoutingQuantV2",
    "offset",
    "f(tokens, experts, 0, 0, 3, 0, 0, False, 1, None, s)",
    **ROUTED,
)

cases(
    "MoeComputeExpertTokens",
    "f(experts, 5); f(experts, 3); f(experts[:0], 2); f(experts.astype('i8'), 4)",
    formula=lambda x, count: array([(x <= expert).sum() for expert in range(count)], x.dtype),
    experts=array([0, 0, 1, 3, 3, 3], "i4"),
)
refuses("MoeComputeExpertTokens", "sorted_experts", "f([1, 0], 2); f([0, 3], 2); f([-1, 0], 2)")


def finalize(x, skip1, skip2, bias, scales, places, experts):
    out = wide(skip1) if skip2 is None else wide(skip1) + wide(skip2)
    for t, j in numpy.ndindex(len(out), len(places) // len(out)):
        row = wide(x)[places[t + j * len(out)]] + (0 if bias is None else bias[experts[t, j]])
        out[t] += row if scales is None else scales[t, j] * row
    return out.astype(x.dtype)


ANSWERS = ROUTED | {
    "rows": normal(8, 3),
    "bias": normal(3, 3),
    "scales": uniform(4, 2),
    "places": array([4, 0, 5, 7, 2, 1, 6, 3], "i4"),
}
cases(
    "MoeFinalizeRouting",
    """f(rows, tokens, tokens**2, bias, scales, places, experts)
    f(rows, tokens, expanded_row_idx=places)
    f(rows.astype('f2'), tokens.astype('f2'), None, bias.astype('f2'), None, places, experts)""",
    formula=finalize,
    **ANSWERS,
)
refuses(
    "MoeFinalizeRouting",
    "expanded_row_idx",
    "f(rows, tokens); f(rows, tokens, None, None, scales, places + 1)",
    **ANSWERS,
)
refuses(
    "MoeFinalizeRouting",
    "expanded_expert_idx",
    """f(rows, tokens, None, bias, scales, places)
    f(rows, tokens, None, bias, scales, places, experts + 1)""",
    **ANSWERS,
)
