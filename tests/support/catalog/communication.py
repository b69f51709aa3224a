"""The operators that communicate.

Each oracle is a function of every rank's samples, and gives a result for each. Here they run as a
world of one, and in tests/support/ranks/ on several ranks.
"""

import numpy

from ._entries import maps, normal

OVER_RANKS = []


def communicates(operators, spelling, oracle, samples):
    """`samples` takes the rank and the size. `oracle` takes, for each name, every rank's."""
    spelling = f"dist = ax.distributed; {spelling}"

    def alone(**given):
        return oracle(**{name: [x] for name, x in given.items()})[0]

    OVER_RANKS.append((operators, spelling, oracle, samples))
    maps(operators, spelling, alone, **samples(0, 1))


def even(rank, size):
    return {"x": normal(2 * size, 2, seed=rank)}


def uneven(rank, size):
    return {"x": normal(rank + 1, 2, seed=rank), "sizes": list(range(1, size + 1))}


def cut_unevenly(rank, size):
    sizes = list(range(1, size + 1))
    return {"x": normal(sum(sizes), 2, seed=rank), "sizes": sizes}


def listed(rank, size):
    return {"x": normal(size, 2, seed=rank)}


def swapped_unevenly(rank, size):
    sent = [(rank + 2 * other + 1) % 3 for other in range(size)]
    received = [(other + 2 * rank + 1) % 3 for other in range(size)]
    return {"x": normal(sum(sent), seed=rank), "sent": sent, "received": received}


def ring(rank, size):
    return {"x": normal(3, seed=rank), "dest": (rank + 1) % size, "source": (rank - 1) % size}


def factors(rank, size):
    return {
        "x": normal(size, 2, seed=rank),
        "w": normal(2, 3, seed=rank),
        "b": normal(3, seed=rank),
    }


def cut(x, sizes):
    return numpy.split(x, numpy.cumsum(sizes)[:-1])


def on_all(result, x):
    return [result] * len(x)


def on_root(result, x):
    return [result] + [None] * (len(x) - 1)


def swapped(x, sent, received):
    parts = list(map(cut, x, sent))
    return [numpy.concatenate([each[rank] for each in parts]) for rank in range(len(x))]


def passed_on(x, dest, source):
    return [x[rank] for rank in source]


def total(x, w):
    return sum(map(numpy.matmul, x, w))


def gathered_product(x, w, b):
    whole = numpy.concatenate(x)
    return [(whole @ weight + bias, whole) for weight, bias in zip(w, b, strict=True)]


def normed(x, w, b, residual, gamma):
    sums = [total(x, w) + bias + rest for bias, rest in zip(b, residual, strict=True)]
    return [
        (y, y * scale / numpy.sqrt((y**2).mean(-1, keepdims=True) + 1e-5))
        for y, scale in zip(sums, gamma, strict=True)
    ]


def routed(rank, size):
    ids = numpy.random.default_rng(rank).integers(0, 2 * size, (2 + rank % 2, 2))
    return {"x": normal(len(ids), 2, seed=rank), "ids": ids, "experts": 2 * size}


def dispatched(x, ids, experts):
    queues = [[] for _ in range(experts[0])]
    for tokens, choices in zip(x, ids, strict=True):
        for (token, _), expert in numpy.ndenumerate(choices):
            queues[expert].append(tokens[token])
    return [
        (numpy.reshape(first + second, (-1, 2)), numpy.array([len(first), len(second)]))
        for first, second in zip(queues[::2], queues[1::2], strict=True)
    ]


def combined(x, ids, experts, weights):
    return [numpy.sin(a) * b.sum(1, keepdims=True) for a, b in zip(x, weights, strict=True)]


communicates(
    "DistCommAllReduce",
    "x[...] = dist.all_reduce(x, 'sum', async_op=True).wait()",
    lambda x: [numpy.copyto(each, whole) for whole in [sum(x)] for each in x],
    even,
)
communicates(
    "InnerCommAllReduce", "dist.all_reduce(x, 'max')", lambda x: on_all(numpy.max(x, 0), x), even
)
communicates("DistCommReduce", "dist.reduce(x, 0, 'sum')", lambda x: on_root(sum(x), x), even)
communicates("DistCommBroadcast", "dist.broadcast(x, 0)", lambda x: on_all(x[0], x), even)
communicates("DistCommAllGather", "list(dist.all_gather(x[None]))", lambda x: on_all(x, x), even)
communicates(
    "DistCommAllGatherIntoTensor InnerCommAllGather",
    "dist.all_gather(x)",
    lambda x: on_all(numpy.concatenate(x), x),
    even,
)
communicates(
    "DistCommAllGatherIntoTensorUneven",
    "dist.all_gather(x, sizes=sizes)",
    lambda x, sizes: on_all(numpy.concatenate(x), x),
    uneven,
)
communicates(
    "DistCommGather",
    "y = dist.gather(x[None], 0); None if y is None else list(y)",
    lambda x: on_root(x, x),
    even,
)
communicates(
    "DistCommGatherIntoTensor",
    "dist.gather(x, 0)",
    lambda x: on_root(numpy.concatenate(x), x),
    even,
)
communicates("DistCommScatter", "dist.scatter(ax.stack(list(x)), 0)[0]", lambda x: x[0], listed)
communicates(
    "DistCommScatterTensor", "dist.scatter(x, 0)", lambda x: numpy.split(x[0], len(x)), even
)
communicates(
    "DistCommReduceScatter", "dist.reduce_scatter(ax.stack(list(x)))[0]", lambda x: sum(x), listed
)
communicates(
    "DistCommReduceScatterTensor InnerCommReduceScatter",
    "dist.reduce_scatter(x, 'sum')",
    lambda x: numpy.split(sum(x), len(x)),
    even,
)
communicates(
    "DistCommReduceScatterTensorUneven",
    "dist.reduce_scatter(x, 'sum', sizes=sizes)",
    lambda x, sizes: cut(sum(x), sizes[0]),
    cut_unevenly,
)
communicates(
    "DistCommAllToAllVSingle InnerCommAllToAllV",
    "dist.all_to_all(x, send_sizes=sent, recv_sizes=received)",
    swapped,
    swapped_unevenly,
)
communicates(
    "DistCommAllToAllV",
    "ax.split(dist.all_to_all(x, send_sizes=sent), ax.cumsum(received)[:-1])",
    lambda x, sent, received: list(map(cut, swapped(x, sent, received), received)),
    swapped_unevenly,
)
communicates("DistCommBarrier", "dist.barrier()", lambda x: on_all(None, x), even)
communicates(
    "DistCommIsend InnerCommIsend",
    "sending = dist.isend(x, dest, tag=1); y = dist.recv(x, source, tag=1); sending.wait(); y",
    passed_on,
    ring,
)
communicates(
    "DistCommIrecv InnerCommIrecv",
    "coming = dist.irecv(x, source, tag=1); dist.send(x, dest, tag=1); coming.wait()",
    passed_on,
    ring,
)
communicates(
    "DistCommBatchIsendIrecv",
    "ops = [dist.P2POp(dist.isend, x, dest), dist.P2POp(dist.irecv, x, source)]; "
    "[handle.wait() for handle in dist.batch_isend_irecv(ops)]",
    passed_on,
    ring,
)
communicates("AllGatherMatmul", "dist.all_gather_matmul(x, w, b)", gathered_product, factors)
communicates(
    "MatmulReduceScatter",
    "dist.matmul_reduce_scatter(x, w, b)",
    lambda x, w, b: list(map(numpy.add, numpy.split(total(x, w), len(x)), b)),
    factors,
)
communicates(
    "MatmulAllReduceAddRmsNorm",
    "dist.matmul_all_reduce_add_rms_norm(x, w, residual, gamma, b, eps=1e-5)",
    normed,
    lambda rank, size: (
        factors(rank, size)
        | {"residual": normal(size, 3, seed=rank + 9), "gamma": normal(3, seed=rank + 9)}
    ),
)
communicates("MoeDistributeDispatch", "dist.moe_dispatch(x, ids, experts)[:2]", dispatched, routed)
communicates(
    "MoeDistributeCombine",
    "tokens, _, routing = dist.moe_dispatch(x, ids, experts); "
    "dist.moe_combine(ax.sin(tokens), routing, weights)",
    combined,
    lambda rank, size: routed(rank, size) | {"weights": normal(2 + rank % 2, 2, seed=rank + 9)},
)
