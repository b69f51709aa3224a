"""MindSpore's operators that communicate: values, writes and gradients."""

import numpy

import arrayx as ax
from arrayx import distributed as dist
from arrayx import mindspore as ms
from checks import close

from .common import LAST, NEXT, PREVIOUS, RANK, RANKS, SIZE, agree, everyones, on_all
from .layers import FACTORS, NORM, gathered_product, normed_product, scattered_product

WORLD = "hccl_world_group"
X, WHOLE = everyones(2), everyones(SIZE, 2)
SIZES = [rank + 1 for rank in RANKS]
UNEVEN = [everyones(rank + 1, 2)[rank] for rank in RANKS]


def waited(begun, *written):
    """The result, and then the arrays that were to be written."""
    begun[1].wait()
    return [begun[0], *written]


def into(op, shape, *more):
    """A function that gives the array that `op` is to write, which it must also return."""

    def ours(x):
        other = ax.zeros(shape)
        assert waited(op(other, x, *more))[0] is other
        return [other]

    return ours


def cut(x, sizes):
    return numpy.split(x, numpy.cumsum(sizes)[:-1])


def check_reductions():
    for name in ("sum", "max", "min", "prod"):
        reduce, rest = getattr(numpy, name), (SIZE, name, WORLD)
        agree(
            lambda x, name=name: waited(ms.InnerCommAllReduce(x, name, WORLD), x),
            lambda x, reduce=reduce: [(reduce(x, 0), own) for own in x],
            X,
        )
        agree(
            into(ms.DistCommReduceScatterTensor, 2, *rest),
            lambda x, reduce=reduce: reduce(x, 0)[:, None],
            WHOLE,
        )
    agree(
        lambda x: waited(ms.DistCommAllReduce(x, "sum", WORLD), x),
        lambda x: on_all(sum(x), sum(x)),
        X,
    )
    agree(
        lambda x: waited(ms.DistCommReduce(x, "sum", LAST, WORLD), x)[1:],
        lambda x: [[sum(x) if rank == LAST else x[rank]] for rank in RANKS],
        X,
    )
    agree(
        lambda x: waited(ms.InnerCommReduceScatter(x, SIZE, "sum", WORLD)),
        lambda x: sum(x)[:, None, None],
        WHOLE,
    )
    for op in (
        lambda other, x, *rest: ms.DistCommReduceScatterTensorUneven(other, x, SIZES, *rest),
        lambda other, x, *rest: ms.DistCommReduceScatter(other, cut(x, SIZES), *rest),
    ):
        agree(
            into(op, (RANK + 1, 2), SIZE, "sum", WORLD),
            lambda x: [[part] for part in cut(sum(x), SIZES)],
            everyones(sum(SIZES), 2),
        )


def check_gathering():
    def joined(x):
        return on_all(numpy.concatenate(x))

    def listed(x):
        parts = [ax.zeros((size, 2)) for size in SIZES]
        return waited(ms.DistCommAllGather(parts, x, SIZE, WORLD), *parts)

    def listed_on_last(x):
        parts = [ax.zeros(2) for _ in RANKS]
        return waited(ms.DistCommGather(x, parts, SIZE, LAST, RANK, WORLD), *parts)

    agree(lambda x: waited(ms.InnerCommAllGather(x, SIZE, WORLD)), joined, X)
    agree(into(ms.DistCommAllGatherIntoTensor, (SIZE, 2), SIZE, WORLD), on_all, X)
    uneven = into(ms.DistCommAllGatherIntoTensorUneven, (sum(SIZES), 2), SIZES, SIZE, WORLD)
    agree(uneven, joined, UNEVEN)
    agree(listed, lambda x: on_all(numpy.concatenate(x), *x), UNEVEN)
    agree(listed_on_last, lambda x: [[y * (r == LAST) for y in (x.ravel(), *x)] for r in RANKS], X)
    agree(
        into(ms.DistCommGatherIntoTensor, (SIZE, 2), SIZE, LAST, RANK, WORLD),
        lambda x: [[x * (rank == LAST)] for rank in RANKS],
        X,
    )


def check_scattering():
    agree(
        lambda x: waited(ms.DistCommBroadcast(x, LAST, RANK, WORLD), x),
        lambda x: on_all(x[LAST], x[LAST]),
        X,
    )
    for op in (
        ms.DistCommScatterTensor,
        lambda other, x, *rest: ms.DistCommScatter(other, list(x) * (RANK == LAST), *rest),
    ):
        agree(into(op, 2, SIZE, LAST, RANK, WORLD), lambda x: x[LAST][:, None], WHOLE)
    waited(ms.DistCommBarrier(WORLD))


def check_all_to_all():
    counts = (numpy.add.outer(RANKS, 2 * numpy.array(RANKS)) + 1) % 3
    rest = WORLD, counts[RANK], counts[:, RANK], SIZE
    vectors = [everyones(counts[rank].sum())[rank] for rank in RANKS]

    def parts(x):
        return [[cut(x[other], counts[other])[rank] for other in RANKS] for rank in RANKS]

    def joined(x):
        return [[numpy.concatenate(own)] for own in parts(x)]

    def listed(x):
        other = [*map(ax.zeros, counts[:, RANK])]
        return waited(ms.DistCommAllToAllV(other, x, *rest), *other)[1:]

    agree(lambda x: waited(ms.InnerCommAllToAllV(x, *rest, False)), joined, vectors)
    agree(into(ms.DistCommAllToAllVSingle, counts[:, RANK].sum(), *rest, False), joined, vectors)
    agree(listed, parts, vectors)


def check_messages():
    def sending_first(x):
        sending = ms.DistCommIsend(x, NEXT, WORLD, 1)
        return waited(ms.InnerCommIrecv(1, PREVIOUS, (2,), WORLD, "float64"), waited(sending))[:1]

    def receiving_first(x):
        coming = ms.DistCommIrecv(other := ax.zeros(2), 1, PREVIOUS, WORLD)
        waited(ms.InnerCommIsend(x, NEXT, WORLD, 1))
        return waited(coming, other)[1:]

    def batched(x):
        other = ax.zeros(2)
        return waited(
            ms.DistCommBatchIsendIrecv([other, x], WORLD, [1, 0], [PREVIOUS, NEXT]), other
        )[1:]

    for ours in (sending_first, receiving_first, batched):
        agree(ours, lambda x: numpy.roll(x, 1, 0)[:, None], X)


def check_a_smaller_group():
    group = dist.split(RANK % 2)
    agree(
        lambda x: waited(ms.InnerCommAllGather(x, group.size, group)),
        lambda x: [[x[rank % 2 :: 2].ravel()] for rank in RANKS],
        X,
    )
    group.free()


def check_products():
    def gathered_columns(x, w):
        return [(own @ numpy.hstack(w), numpy.hstack(w)) for own in x]

    agree(lambda x, w, b: ms.AllGatherMatmul(x, w, WORLD, SIZE, b), gathered_product, *FACTORS)
    agree(lambda *x: ms.AllGatherMatmul(*x, WORLD, SIZE, None, 1), gathered_columns, *FACTORS[:2])
    agree(
        lambda x, w, b: [ms.MatmulReduceScatter(x, w, WORLD, SIZE, bias=b)],
        scattered_product,
        *FACTORS,
    )
    agree(lambda *x: ms.MatmulAllReduceAddRmsNorm(*x, 1e-5, WORLD), normed_product, *FACTORS, *NORM)


def experts_agree(local, hosts=0, parts=1):
    """Each rank's experts scale by its rank. `hosts` ranks share one, and `parts` split each."""
    size, place, part = SIZE // parts, RANK // parts, RANK % parts
    count = local * (size - hosts)
    rngs = map(numpy.random.default_rng, RANKS)
    ids = [numpy.array([rng.permutation(count)[:2] for _ in range(3)]) for rng in rngs]
    active = everyones(3) < 1
    options = {"group_ep": dist.split(part), "shared_expert_num": min(hosts, 1)}
    if parts > 1:
        options |= {"group_tp": dist.split(place), "tp_world_size": parts, "tp_rank_id": part}

    def ours(x, weights):
        common = size, place, count
        tokens, _, turns, ends, sent, halves, _ = ms.MoeDistributeDispatch(
            *(x, ids[RANK], *common, None, None, active[RANK]),
            shared_expert_rank_num=hosts,
            **options,
        )
        combined = ms.MoeDistributeCombine(
            *(tokens * (RANK + 1), ids[RANK], turns, sent, weights, *common, halves, active[RANK]),
            shared_export_rank_num=hosts,
            **options,
        )
        return tokens[: int(ends[-1])], combined

    def formula(x, weights):
        arrivals, combined = [[] for _ in range(size)], numpy.zeros_like(x)
        for rank, token in zip(*active.nonzero(), strict=True):
            choices = zip(ids[rank][token], weights[rank, token], strict=True)
            routes = [(hosts + expert // local, expert, weight) for expert, weight in choices]
            for host, expert, weight in routes + ([(rank // parts % hosts, 0, 1)] if hosts else []):
                arrivals[host].append((rank % parts, expert, rank, token))
                gain = sum(host * parts + k + 1 for k in range(parts))
                combined[rank, token] += weight * gain * x[rank, token]
        tokens = [numpy.reshape([x[at[2:]] for at in sorted(own)], (-1, 2)) for own in arrivals]
        return [(tokens[rank // parts], combined[rank]) for rank in RANKS]

    agree(ours, formula, everyones(3, 2), everyones(3, min(count, 2), seed=1))


def check_experts():
    experts_agree(local=2)
    experts_agree(local=3, hosts=SIZE // 2)
    if SIZE % 2 == 0:
        experts_agree(local=1, parts=2)


def check_quantised_tokens():
    x, ids = everyones(1, 4), [[NEXT]]
    tokens, steps, *_, weights = ms.MoeDistributeDispatch(
        x[RANK], ids, SIZE, RANK, SIZE, [[RANK + 0.5]], quant_mode=2
    )
    assert tokens.dtype == "i1" and tokens.shape == (SIZE, 4) and not tokens[1:].any()
    close(tokens[0] * steps[0], x[PREVIOUS, 0], 0, abs(x[PREVIOUS]).max() / 250)
    close(weights[0], PREVIOUS + 0.5)
