"""A matrix product for each group of rows."""

import numpy

from ._declaring import array, cases, integers, normal, refuses, torch, uniform
from ._rounding import ACTIVATIONS, antiquantized, int8s, packed, rounded, scaled, wide

SAMPLES = {
    "a": normal(5, 4),
    "w": normal(3, 4, 2),
    "b": normal(3, 2),
    "dy": normal(5, 2),
    "ends": array([2, 2, 5], "i8"),
    "sizes": array([1, 2, 1], "i8"),
    "qa": int8s(5, 4),
    "qw": int8s(3, 4, 2),
    "qb": integers(-999, 999, 3, 2, dtype="i4"),
    "steps": uniform(3, 2) / 99,
    "words": packed(uniform(3, 2) / 99),
    "rows": uniform(5),
}


def product(x, w, bias, scale, offset, w_scale, w_offset, rows, activation):
    sums = wide(x) @ antiquantized(w, w_scale, w_offset)
    if scale is None:
        result = activation(sums if bias is None else sums + wide(bias))
        return result.astype("i4" if x.dtype == "i1" else x.dtype)
    dtype = {"float32": "f2", "uint64": "i1"}.get(scale.dtype.name, scale.dtype)
    return rounded(activation(scaled(sums, scale, offset, bias, rows)), dtype)


def v4(x, weight, *options):
    *parameters, rows, groups, _, _, _, split_item, group_type, holds_sizes, act_type = options
    activation, spare = list(ACTIVATIONS.values())[act_type], 0
    is_stacked = group_type == 2 or weight[0].ndim == 3
    if groups is not None and len(x) == 1:
        ends = numpy.cumsum(groups) if holds_sizes else groups
        *x, rest = numpy.split(x[0], ends, group_type // 2)
        spare, rows = len(rest), rows and numpy.split(rows[0], ends)
        weight = [numpy.split(weight[0], ends)] if group_type == 2 else weight
    lists = [each and (each[0] if is_stacked else each) for each in (weight, *parameters)]
    parts = [
        product(part, *[None if each is None else each[g] for each in (*lists, rows)], activation)
        for g, part in enumerate(x)
    ]
    if split_item < 2:
        return tuple(parts)
    if group_type == 2:
        return (numpy.stack(parts),)
    return (numpy.pad(numpy.concatenate(parts), [(0, spare), (0, 0)]),)


def v2(*arguments):
    *operands, groups, split_item, group_type = arguments
    return v4(*operands, None, groups, None, None, None, split_item, group_type, 0, 0)


def v1(x, weight, *options):
    *options, turns_x, turns_weight = options
    x, weight = [a.mT if turns_x else a for a in x], [w.mT if turns_weight else w for w in weight]
    return v2(x, weight, *options)


ROWS = "group_list=ends, split_item=3, group_type=0"
SHARED = f"""f([a], [w], [b], {ROWS}); f([t, a], [x, w[0]], [v, b[0]])
    f([a], [qw], [b], None, None, [steps], [b], {ROWS})
    f([qa], [qw], [qb], [words], [b], {ROWS}); f([qa], [qw], [qb], {ROWS})"""
INNER = "f([a], [dy[:4]], [b], group_list=[1, 1, 4], split_item=3, group_type=2)"
cases("GroupedMatmul", INNER, formula=v1, **SAMPLES)
cases(
    "GroupedMatmul",
    SHARED + f"; f([a.T], [w.mT], {ROWS}, transpose_a=True, transpose_b=True)",
    formula=v1,
    fault="On a CPU it returns an empty tuple.",
    **SAMPLES,
)
cases("GroupedMatmulV2", f"{SHARED}; {INNER}", formula=v2, **SAMPLES)
cases(
    "GroupedMatmulV4",
    f"""{SHARED}; {INNER}
    f([a], [w], group_list=sizes, split_item=3, group_type=0, group_list_type=1)
    f([a], list(w), list(b), group_list=ends, group_type=0)
    f([a[:2], a, a[:1]], [w], split_item=2, group_type=0)
    f([a], [qw], None, None, None, [uniform(3, 2, 2)], [normal(3, 2, 2)], {ROWS})
    f([a.astype('f2')], [w.astype('f2')], {ROWS})
    f([qa], [qw], [qb], [steps.astype('f8')], pre_token_scale=[rows], {ROWS}, act_type=1)
    """
    + "; ".join(f"f([a], [w[0]], act_type={k})" for k in range(2, 6)),
    formula=v4,
    **SAMPLES,
)
cases(
    "GroupedMatmulV4",
    f"""f([qa], [qw], [qb], [steps], pre_token_scale=[rows], {ROWS})
    f([qa], [qw[0]], None, [steps[0].astype(bfloat16)], pre_token_scale=[rows])""",
    formula=v4,
    differentiate=False,  # differences of rounded results say nothing
    **SAMPLES,
)
for name in ("activation_input", "activation_quant_scale", "activation_quant_offset"):
    refuses("GroupedMatmulV4", name, f"f([a], [w[0]], {name}=[b])", **SAMPLES)
refuses("GroupedMatmulV4", "group_list", "f([a], [w[0]], group_list=ends)", **SAMPLES)
refuses("GroupedMatmulV4", "weight", "f([a, a], [w[0]]); f([a], [b]); f([qa], [w[0]])", **SAMPLES)
refuses("GroupedMatmulV4", "pre_token_scale", "f([a], [w[0]], pre_token_scale=[rows])", **SAMPLES)
refuses("GroupedMatmulV4", "split_item", "f([a, t], [w[0], x], split_item=3)", **SAMPLES)


def gmm(x, weight, bias, groups, group_type, holds_sizes):
    (x,), (weight,), groups = x, weight, torch.as_tensor(groups)
    ends = groups.cumsum(0) if holds_sizes else groups
    owners = torch.bucketize(torch.arange(x.shape[group_type // 2]), ends, right=True)
    members = (owners == torch.arange(len(ends))[:, None]).to(x.dtype)
    if group_type == 2:
        return (torch.einsum("gk,mk,kn->gmn", members, x, weight),)
    result = torch.einsum("gm,mk,gkn->mn", members, x, weight)
    return (result if bias is None else result + members.T @ bias[0],)


def gmm_backward(grad, x, weight, groups, holds_sizes):
    def forward(x, weight):
        return gmm([x], [weight], None, groups, 0, holds_sizes)[0]

    return torch.func.vjp(forward, x[0], weight[0])[1](grad[0])


def gmm_backward_fusion(grad, weight, *groups):
    x = grad[0].new_zeros(len(grad[0]), weight[0].shape[1])
    return gmm_backward(grad, [x], weight, *groups)[:1]


for suffix, ends, sizes in [("", "[2, 2, 5]", "(1, 2, 1)"), ("V2", "ends", "sizes")]:
    cases(
        f"Gmm{suffix}",
        f"""f([a], [w], [b], {ends}); f([a], [w], None, {sizes}, 0, 1)
        f([a.T], [dy], None, {ends}, 2)""",
        pytorch=gmm,
        **SAMPLES,
    )
    cases(
        f"Gmm{suffix}Backward",
        f"f([dy], [a], [w], {ends}); f([dy], [a], [w], {sizes}, 1)",
        pytorch=gmm_backward,
        **SAMPLES,
    )
    cases(
        f"Gmm{suffix}BackwardFusion",
        f"f([dy], [w], {ends}); f([dy], [w], {sizes}, 1)",
        pytorch=gmm_backward_fusion,
        **SAMPLES,
    )
refuses(
    "Gmm GmmV2",
    "group_list",
    """f([a], [w]); f([a], [w], None, [2, 1, 5]); f([a], [w], None, [-1, 2, 5])
    f([a], [w], None, [2, 2, 6]); f([a], [w], None, ends, 0, 1)""",
    **SAMPLES,
)
refuses(
    "GmmBackward GmmV2Backward", "grad", "f([a], [a], [w], ends); f([], [a], [w], ends)", **SAMPLES
)
