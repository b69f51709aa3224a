"""Each collective's options, dtypes and layouts, against NumPy on every rank's data."""

import itertools
import os
import tracemalloc

import ml_dtypes
import numpy
import pytest
import threadpoolctl

import arrayx as ax
from arrayx import distributed as dist
from arrayx_backends import cpu
from checks import close, differences, same
from pretend_device import PretendBackend

from .common import LAST, NEXT, PREVIOUS, RANK, RANKS, SIZE, everyones

UNEVEN = [(rank + 2) % 3 for rank in RANKS]


def part(x, sizes, rank, axis=0):
    return numpy.split(x, numpy.cumsum(sizes)[:-1], axis)[rank]


def calls():
    """Pairs of a call on one rank's array, and what NumPy makes of all of them for a rank."""
    for op in ("sum", "mean", "max", "min", "prod"):
        of = getattr(numpy, op)
        yield lambda x, op=op, **k: dist.all_reduce(x, op, **k), lambda xs, r, of=of: of(xs, 0)
        yield (
            lambda x, op=op, **k: dist.reduce(x, LAST, op, **k),
            lambda xs, r, of=of: of(xs, 0) if r == LAST else None,
        )
        yield (
            lambda x, op=op, **k: dist.reduce_scatter(x, op, axis=-1, sizes=UNEVEN, **k),
            lambda xs, r, of=of: part(of(xs, 0), UNEVEN, r, 1),
        )
    yield lambda x, **k: dist.all_reduce(x[0, 0], **k), lambda xs, r: xs[:, 0, 0].sum()
    yield lambda x, **k: dist.all_reduce(x[:0], **k), lambda xs, r: xs[0, :0]
    yield from moves()


def moves():
    def joined(xs):
        return numpy.hstack([x[:, :n] for x, n in zip(xs, UNEVEN, strict=True)])

    yield lambda x, **k: dist.broadcast(x[::-1].T, LAST, **k), lambda xs, r: xs[LAST, ::-1].T
    yield lambda x, **k: dist.all_gather(x[0, 0], **k), lambda xs, r: xs[:, 0, 0]
    yield (
        lambda x, **k: dist.all_gather(x[:, : UNEVEN[RANK]], axis=1, sizes=UNEVEN, **k),
        lambda xs, r: joined(xs),
    )
    yield (
        lambda x, **k: dist.gather(x[:, : UNEVEN[RANK]], LAST, axis=1, sizes=UNEVEN, **k),
        lambda xs, r: joined(xs) if r == LAST else None,
    )
    yield (
        lambda x, **k: dist.scatter(x, LAST, axis=1, sizes=UNEVEN, **k),
        lambda xs, r: part(xs[LAST], UNEVEN, r, 1),
    )
    yield lambda x, **k: dist.all_to_all(x, **k), lambda xs, r: xs[:, r]
    yield (
        lambda x, **k: dist.all_to_all(x, concat_axis=1, **k),
        lambda xs, r: xs[:, r].reshape(1, -1),
    )
    yield (
        lambda x, **k: dist.all_to_all(x, axis=1, send_sizes=UNEVEN, **k),
        lambda xs, r: numpy.hstack([part(x, UNEVEN, r, 1) for x in xs]),
    )

    def shifted(x, **options):
        sending = dist.isend(x[:, ::2], NEXT)
        result = dist.recv(x[:, ::2], PREVIOUS, **options)
        sending.wait()
        return result

    yield shifted, lambda xs, r: xs[r - 1, :, ::2]


XS = everyones(SIZE, sum(UNEVEN))


def agree(got, want):
    if want is None:
        assert got is None
    else:
        assert got.dtype == want.dtype
        close(got, want, 1e-12, 1e-12)


def score(y, rank, np):
    return (
        0.0 if y is None else np.sum(np.sin((rank + 1) * y + numpy.arange(y.size).reshape(y.shape)))
    )


def check_values_and_both_derivatives():
    directions = everyones(*XS.shape[1:], seed=1)
    for call, oracle in calls():
        x = ax.array(XS[RANK])
        result = call(x)
        agree(result, oracle(XS, RANK))
        assert result is None or not ax.shares_memory(result, x)
        agree(call(XS[RANK], async_op=True).wait(), oracle(XS, RANK))

        def total(own, oracle=oracle):
            xs = XS.copy()
            xs[RANK] = own
            return sum(score(oracle(xs, rank), rank, numpy) for rank in RANKS)

        def loss(x, call=call):
            return score(call(x, async_op=True).wait(), RANK, ax)

        close(ax.grad(loss)(x), differences(total, XS[RANK]), 1e-6, 1e-6)
        up, down = (score(oracle(XS + h * directions, RANK), RANK, numpy) for h in (1e-6, -1e-6))
        close(ax.jvp(loss, (x,), (directions[RANK],))[1], (up - down) / 2e-6, 1e-6, 1e-6)
        same(x, XS[RANK])


def check_dtypes():
    for dtype in (*"?bHiLefgFDG", ml_dtypes.bfloat16):
        xs = (abs(XS) * 3 * (1 + 2j if dtype in tuple("FDG") else 1)).astype(dtype)
        for call, oracle in itertools.islice(moves(), 0, None, 2):
            got, want = call(ax.array(xs[RANK])), oracle(xs, RANK)
            assert got.dtype == want.dtype and (numpy.asarray(got) == want).all()
        wide = xs.astype("f4") if xs.itemsize == 2 and xs.dtype.kind != "u" else xs
        total = dist.all_reduce(xs[RANK])
        assert total.dtype == (int if dtype == "?" else dtype)
        close(total.astype(complex), wide.sum(0).astype(total.dtype).astype(complex), 1e-6)
    same(dist.all_reduce(numpy.array([RANK, 1], ">i4")), numpy.array([sum(RANKS), SIZE], "i4"))
    same(dist.all_reduce(RANK == 0, "max"), numpy.True_)
    same(dist.all_reduce(RANK, "mean"), numpy.mean(RANKS))
    same(dist.all_reduce(numpy.float16(60000), "mean"), numpy.float16(60000))
    assert numpy.isnan(dist.all_reduce(numpy.nan if RANK == 1 else 1.0, "max"))
    halves = ax.ones(2, ml_dtypes.bfloat16)
    gradient = ax.grad(lambda x: dist.all_gather(x).astype(float).sum())(halves)
    assert gradient.dtype == halves.dtype and gradient.tolist() == [SIZE, SIZE]
    close(ax.grad(lambda x: dist.all_reduce(x, "max"))(1.0), 1.0)  # ties share SIZE units


def check_devices():
    ax.backend.register("pretend", PretendBackend)
    os.environ["ARRAYX_FALLBACK"] = "allow"
    device = "pretend:0" if RANK else "cpu"
    x = ax.array(XS[RANK], device=device)
    for call, oracle in moves():
        result = call(x)
        agree(result, oracle(XS, RANK))
        assert result is None or result.device == device
    with ax.default_device(device):
        gradient = ax.grad(lambda x: (dist.all_reduce(x) ** 2).sum())(x)
    assert gradient.device == device
    close(gradient, 2 * SIZE * XS.sum(0))


def check_dense_operands_are_not_copied():
    x = ax.full(1 << 17, float(RANK))
    tracemalloc.start()
    total = dist.all_reduce(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * x.nbytes and (total == sum(RANKS)).all()


def check_groups():
    parity = dist.split(RANK % 2, -RANK)
    members = [rank for rank in RANKS if rank % 2 == RANK % 2][::-1]
    assert (dist.rank(parity), dist.size(parity)) == (members.index(RANK), len(members))
    same(dist.all_gather(RANK, group=parity), numpy.array(members))
    gradient = ax.grad(lambda x: (RANK + 1) * dist.all_reduce(x, group=parity))(1.0)
    assert gradient == sum(members) + len(members)
    parity.free()
    ends = dist.new_group([LAST, 0])
    if RANK in (0, LAST):
        assert dist.broadcast(RANK, 0, group=ends) == LAST
    for unusable in (parity, *[ends] * (RANK not in (0, LAST))):
        with pytest.raises(ValueError, match="not in the group"):
            dist.all_reduce(1.0, group=unusable)


def check_each_rank_may_name_its_own_group():
    members = [rank for rank in RANKS if rank % 2 == RANK % 2]
    same(dist.all_gather(RANK, group=dist.new_group(members)), numpy.array(members))
    with pytest.raises(ValueError, match="same list"):
        dist.new_group([RANK, NEXT])


def check_fused_products_keep_what_is_added():
    x, w, bias = numpy.full((SIZE, 2), 5, "i1"), numpy.ones((2, 2), "i1"), numpy.array([0.5, 0.25])
    same(dist.all_gather_matmul(x, w, bias)[0], numpy.tile(x, (SIZE, 1)) @ w + bias)
    same(dist.matmul_reduce_scatter(x, w, bias), SIZE * x[:1] @ w + bias)
    halves = dist.matmul_reduce_scatter(x.astype("f2"), w.astype("f2"), bias.astype("f4"))
    same(halves, (SIZE * x[:1] @ w + bias).astype("f2"))
    for unit in (1, 1j):  # the squares must neither wrap round nor be negative
        normed = dist.matmul_all_reduce_add_rms_norm(x * unit, w, x * unit, bias, eps=0)[1]
        close(normed, numpy.tile(unit * bias, (SIZE, 1)))


def check_handles_in_any_order():
    handles = [dist.all_reduce(XS[RANK] * k, async_op=True) for k in range(3)]
    dist.all_gather(XS[RANK], async_op=True)  # never waited for
    barrier = dist.barrier(async_op=True)
    for k in range(3)[:: 1 if RANK else -1]:
        close(handles[k].wait(), XS.sum(0) * k)
    assert barrier.wait() is None and handles[1].wait() is handles[1].wait()


def check_average_gradients():
    def tree(rank):
        x = XS[rank]
        return {"a": [x, x.T[::-1]], "b": x[0].astype("f4"), "c": x[0, 0], "d": x[:0], "e": None}

    for bucket_bytes in (1, 100, 1 << 20):
        got = dist.average_gradients(tree(RANK), bucket_bytes=bucket_bytes)
        assert ax.tree.structure(got) == ax.tree.structure(tree(0))
        for ours, *theirs in zip(*map(ax.tree.leaves, [got, *map(tree, RANKS)]), strict=True):
            assert ours.dtype == theirs[0].dtype
            close(ours, numpy.mean(theirs, 0), 1e-6, 1e-6)


def check_cores_are_shared():
    share = max(len(os.sched_getaffinity(0)) // SIZE, 1)
    if len(set(dist.all_gather(hash(frozenset(os.sched_getaffinity(0)))).tolist())) == 1:
        pools = [
            x["num_threads"] for x in threadpoolctl.threadpool_info() if x["user_api"] == "blas"
        ]
        assert {cpu.thread_count(), *pools} == {share}


def check_mismatches_are_named():
    os.environ["ARRAYX_CHECK_COLLECTIVES"] = "1"
    x = ax.ones(SIZE)
    for odd_one_out, words in (
        (lambda: dist.all_reduce(x[1:]), rf"shape \({SIZE - 1},\)"),
        (lambda: dist.all_reduce(x.astype("f4")), "float32"),
        (lambda: dist.all_reduce(x, "mean"), "mean"),
        (lambda: dist.all_gather(x), "all_gather"),
        (dist.barrier, "barrier"),
        (lambda: dist.all_reduce(x, async_op=True), "asynchronous"),
        (lambda: ax.grad(lambda x: dist.all_reduce(x).sum())(x), "reverse mode"),
    ):
        with pytest.raises(ValueError, match=f"(?s)rank 0: .*all_reduce.*rank {LAST}: .*{words}"):
            odd_one_out() if RANK == LAST else dist.all_reduce(x)
    with pytest.raises(ValueError, match="rank 1 sends 1 elements to rank 0, which expects 2"):
        dist.all_to_all(x, recv_sizes=[1, 1 + (RANK == 0), *[1] * (SIZE - 2)])
    close(ax.grad(lambda x: dist.all_gather(x).sum())(x), SIZE * x)
    del os.environ["ARRAYX_CHECK_COLLECTIVES"]

    for like in (x[1:], ax.ones(SIZE + 1), x.astype("i8"), x[None]):  # messages need no opting in
        sending = dist.isend(x, NEXT, tag=7)
        with pytest.raises(
            ValueError, match=rf"rank {PREVIOUS} sent .* shape \({SIZE},\), float64"
        ):
            dist.recv(like, PREVIOUS, tag=7)
        sending.wait()
