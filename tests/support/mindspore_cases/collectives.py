"""The operators that communicate, in a world of one. tests/support/ranks runs them on several.

A handle cannot be stored, so those that return one are judged.
"""

import numpy

import arrayx as ax

from ._attention import by_name, int8, single
from ._declaring import SAMPLES, cases, judged, normal, refuses, uniform

X, Y = SAMPLES["x"], SAMPLES["y"]
BY = "NumPy, on one rank and on several"


def alone(*pending):
    """A new group of one, so that no message is left for another test."""
    group = ax.distributed.split(0)
    for x in pending:
        ax.distributed.send(x, 0, 0, group=group)
    return group


TOOLS = {"W": "hccl_world_group", "alone": alone}


def gives(expected, written=""):
    """A judge that the array, and the argument that is written, hold these values after a wait."""

    def judge(result, **arguments):
        array, handle = result
        assert handle.wait() is None
        numpy.testing.assert_array_equal(array, expected, strict=True)
        for name in written.split():
            numpy.testing.assert_array_equal(numpy.ravel(arguments[name]), expected.ravel())

    return judge


for operator, (calls, judge) in {
    "InnerCommAllReduce": ("f(x, 'sum', W); f(x, 'max', 'nccl_world_group')", gives(X)),
    "DistCommAllReduce": (
        "f(x, 'prod', 'mccl_world_group'); f(x, 'min', alone())",
        gives(X, "input"),
    ),
    "DistCommReduce": ("f(x, 'sum', 0, W)", gives(X, "input")),
    "InnerCommReduceScatter": ("f(x, 1, 'sum', W)", gives(X)),
    "DistCommReduceScatterTensor": ("f(y, x, 1, 'sum', W)", gives(X, "other")),
    "DistCommReduceScatterTensorUneven": ("f(y, x, [2], 1, 'max', W)", gives(X, "other")),
    "DistCommReduceScatter": ("f(y, [x], 1, 'sum', W)", gives(X, "other")),
    "InnerCommAllGather": ("f(x, 1, W)", gives(X)),
    "DistCommAllGatherIntoTensor": ("f(y[None], x, 1, W)", gives(X[None], "other")),
    "DistCommAllGatherIntoTensorUneven": (
        "f(y, x, [2], 1, W); f(y, x, [], 1, W)",
        gives(X, "other"),
    ),
    "DistCommAllGather": ("f([y], x, 1, W)", gives(X, "tensor_list")),
    "DistCommGatherIntoTensor": ("f(y, x, 1, 0, 0, W)", gives(X, "other")),
    "DistCommGather": ("f(x, [y], 1, 0, 0, W)", gives(X, "gather_list")),
    "DistCommBroadcast": ("f(x, 0, 0, W)", gives(X, "input")),
    "DistCommScatterTensor": ("f(y, x, 1, 0, 0, W)", gives(X, "other")),
    "DistCommScatter": ("f(y, [x], 1, 0, 0, W)", gives(X, "other")),
    "InnerCommAllToAllV": ("f(x, W, [6], [6], 1, True)", gives(X.ravel())),
    "DistCommAllToAllVSingle": ("f(y, x, W, [6], [6], 1, False)", gives(X, "other")),
    "DistCommAllToAllV": ("f([y], x, W, [6], [6], 1)", gives(X.ravel(), "other")),
    "DistCommBarrier": ("f(W)", gives(numpy.zeros(0, "f4"))),
    "DistCommIrecv": ("f(y, 0, 0, alone(x))", gives(X, "input")),
    "InnerCommIrecv": ("f(0, 0, (2, 3), alone(x), 'float32')", gives(X)),
}.items():
    judged(operator, calls, judge, by=BY, **TOOLS)
judged("InnerCommAllReduce", "f(mask, 'sum', W)", gives(SAMPLES["mask"]), by=BY, **TOOLS)


def is_sent(result, input, dst, group, tag):
    result[1].wait()
    for array in (result[0], ax.distributed.recv(Y, 0, tag, group=group)):
        numpy.testing.assert_array_equal(array, X)


def is_passed_on(result, input, **_):
    result[1].wait()
    numpy.testing.assert_array_equal(input, [X, X])


judged("DistCommIsend InnerCommIsend", "f(x, 0, alone(), 3)", is_sent, by=BY, **TOOLS)
judged(
    "DistCommBatchIsendIrecv", "f([y, x], alone(), [1, 0], [0, 0])", is_passed_on, by=BY, **TOOLS
)

refuses("DistCommAllReduce", "group", "f(x, 'sum', 'my_group'); f(x, 'sum', None)")
refuses("DistCommAllReduce", "op_type", "f(x, 'mean', W)", **TOOLS)
refuses("DistCommReduce", "dst", "f(x, 'sum', 1, W)", **TOOLS)
refuses("DistCommAllGatherIntoTensor", "other", "f(v, x, 1, W); f(i, x, 1, W)", **TOOLS)
refuses("DistCommAllGatherIntoTensor", "rank_size", "f(y, x, 2, W)", **TOOLS)
refuses("DistCommBroadcast", "rank_id", "f(x, 0, 1, W)", **TOOLS)
refuses("DistCommAllToAllV", "send_numel_list", "f([y], x, W, [5], [6], 1)", **TOOLS)
refuses("DistCommIsend", "tag", "f(x, 0, W, -1)", **TOOLS)
refuses("DistCommBatchIsendIrecv", "op_types", "f([x], W, [2], [0]); f([x], W, [], [0])", **TOOLS)


def factors(a):
    return a.input.T if a.trans_input else a.input, a.x2.T if a.trans_x2 else a.x2


def product(a):
    x, w = factors(a)
    return (x @ w + (0 if a.bias is None else a.bias)).astype(a.given["input"].dtype)


def gathered_product(a):
    whole = factors(a)[a.gather_index] if a.gather_output else numpy.zeros(0)
    return product(a), whole.astype(a.given["input"].dtype)


def normed(a):
    y = (a.x1 @ a.x2 + (0 if a.bias is None else a.bias)).reshape(a.residual.shape) + a.residual
    normal = y / numpy.sqrt((y * y).mean(-1, keepdims=True) + a.epsilon) * a.gamma
    return y.astype(a.given["x1"].dtype), normal.astype(a.given["x1"].dtype)


cases(
    "AllGatherMatmul",
    """f(x, y.T, W, 1); f(x, y, W, 1, v, 1, True, 1, True)
    f(x.astype('f2'), y.astype('f2'), W, 1, gather_output=False, trans_x2=True)""",
    formula=by_name("AllGatherMatmul", gathered_product),
    **TOOLS,
)
cases(
    "MatmulReduceScatter",
    """f(x, y.T, W, 1); f(x, y, W, 1, 'max', v, 1, True)
    f(x.astype(bfloat16), y.astype(bfloat16), W, 1, trans_x2=True)""",
    formula=by_name("MatmulReduceScatter", product),
    **TOOLS,
)
cases(
    "MatmulAllReduceAddRmsNorm",
    """f(t, x, v, normal(2, 3, 3), uniform(3), 1e-5, W)
    f(t[0], x, None, normal(1, 3, 3), v, 0.1, W, 'max', 1, 0)""",
    formula=by_name("MatmulAllReduceAddRmsNorm", normed),
    **TOOLS,
)
refuses("AllGatherMatmul MatmulReduceScatter", "world_size", "f(x, y.T, W, 2)", **TOOLS)


def queued(a):
    """The choices that are sent, in the order of their experts."""
    live = numpy.ones(len(a.expert_ids), bool) if a.x_active_mask is None else a.x_active_mask
    choices = [at for at in numpy.ndindex(a.expert_ids.shape) if live[at[: live.ndim]]]
    return sorted(choices, key=lambda at: a.expert_ids[at])


def dispatch(a):
    ids, dtype = a.expert_ids, a.given["x"].dtype
    room = (a.global_bs or len(ids)) * ids.shape[1]
    tokens, (steps, weights) = numpy.zeros((room, a.x.shape[1])), numpy.zeros((2, room))
    turns, counts = numpy.zeros_like(ids), numpy.zeros(a.moe_expert_num, "i8")
    for row, at in enumerate(queued(a)):
        tokens[row] = a.x[at[0]] * (
            1 if a.scales is None else a.scales[ids[at] + a.shared_expert_num]
        )
        if a.quant_mode:
            steps[row] = abs(tokens[row]).max() / 127
            tokens[row] /= steps[row]
        weights[row] = 0 if a.expert_scales is None else a.expert_scales[at]
        turns[at] = counts[ids[at]]
        counts[ids[at]] += 1
    return (
        int8(tokens) if a.quant_mode else tokens.astype(dtype),
        steps.astype(single(dtype)),
        turns.ravel(),
        counts if a.expert_token_nums_type else counts.cumsum(),
        counts.cumsum(dtype="i4"),
        counts.sum(keepdims=True, dtype="i4"),
        weights.astype(single(dtype)),
    )


def combine(a):
    out = numpy.zeros((len(a.expert_ids), a.expand_x.shape[1]))
    for row, at in enumerate(queued(a)):
        out[at[0]] += a.expert_scales[at] * a.expand_x[row]
    return out.astype(a.given["expand_x"].dtype)


EXPERTS = {"ids": numpy.int32([[2, 0], [1, 2]]), "w": uniform(2, 2), "rows": normal(4, 3), **TOOLS}
EXPERTS |= {"turns": numpy.int32([0, 0, 0, 1]), "ends": numpy.int32([1, 2, 4])}
GROUPS = "group_ep=W, group_tp=W, tp_world_size=1, shared_expert_num=1, global_bs=3"
cases(
    "MoeDistributeDispatch",
    f"""f(x, ids, 1, 0, 3); f(x.astype('f2'), ids, 1, 0, 3, w, {GROUPS}, expert_token_nums_type=1)
    f(x, ids, 1, 0, 3, x_active_mask=mask[:, 0]); f(x, ids, 1, 0, 3, w, None, mask[:, 1:])
    f(x, ids, 1, 0, 3, None, rows, shared_expert_num=1, quant_mode=2)""",
    formula=by_name("MoeDistributeDispatch", dispatch),
    **EXPERTS,
)
cases(
    "MoeDistributeCombine",
    f"""f(rows, ids, turns, ends, w, 1, 0, 3)
    f(rows.astype('f2'), ids, turns, ends, w, 1, 0, 3, ends[2:], expand_scales=w.ravel(), {GROUPS})
    f(rows, ids, 0 * turns, array([1, 1, 2], 'i4'), w, 1, 0, 3, x_active_mask=mask[:, 0])""",
    formula=by_name("MoeDistributeCombine", combine),
    **EXPERTS,
)
refuses("MoeDistributeDispatch", "expert_ids", "f(x, ids, 1, 0, 2)", **EXPERTS)
for name in ("tp_rank_id", "expert_shard_type", "shared_expert_rank_num", "global_bs"):
    refuses("MoeDistributeDispatch", name, f"f(x, ids, 1, 0, 3, {name}=1)", **EXPERTS)
for name in """tp_rank_id expert_shard_type shared_export_rank_num out_dtype common_quant_mode
    group_list_type activate_scale weight_scale group_list""".split():
    call = f"f(rows, ids, turns, ends, w, 1, 0, 3, {name}=1)"
    refuses("MoeDistributeCombine", name, call, **EXPERTS)
refuses(
    "MoeDistributeCombine", "expand_idx", "f(rows, ids, turns + 1, ends, w, 1, 0, 3)", **EXPERTS
)
refuses(
    "MoeDistributeCombine", "ep_send_counts", "f(rows, ids, turns, ends - 1, w, 1, 0, 3)", **EXPERTS
)
