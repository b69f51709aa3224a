"""`jit` never adds launches or uploads to a call on a device."""

import contextlib

import ml_dtypes
import numpy
import pytest

import arrayx as ax
from arrayx import nn
from arrayx_signatures.core import journal
from checks import close
from meters import meter_for

CALLS = """
x.sum(); x.sum(0); x.mean(); x.mean(0); x.mean(1); x.var(); x.var(0); x.std(); x.std(1); x.max(1)
cube.mean((0, 2)); cube.var((0, 2)); cube.std((0, 1)); cube.max((0, 2)); x[:, 1:].var(); x.T.std()
x.argmax(1); x.prod(0); mask.any(); mask.mean(); np.count_nonzero(cube, (0, 2)); np.nansum(x)
np.linalg.norm(x); np.sum(x, 0, where=mask); np.cumsum(x + 1, 0); nn.softmax(x, 0); np.diff(x)
np.where(mask, x, y); x**2; x**y; abs(x) ** -1.5; x // y; x % y; np.floor(x); np.round(x, 1)
np.sign(x); np.clip(x, 1, 2); x.astype("i4"); x.astype("u1"); np.arctan2(x + 1, y).T + 1; x.T * 2
x @ y.T; (x + 1) @ y.T; (x + 1)[rows]; np.stack([x + 1, y]); np.flip(x) + y; np.pad(x, 1)
np.add(x, y, out=x); np.add(x[1:], 0, out=x[:-1]); np.copyto(x, y); x.__setitem__(mask, 2)
np.grad(lambda x: x.var(0).sum() + x.max(1).sum() + np.tanh(x @ y.T).sum())(x * 1.0)
"""
RNG = numpy.random.default_rng(0)


@pytest.fixture(
    params=[pytest.param(kind, marks=getattr(pytest.mark, kind)) for kind in ("cuda", "ascend")]
)
def meter(request):
    found = meter_for(request.param) or pytest.skip("only a simulator counts launches")
    is_cuda = request.param == "cuda"  # its generated kernels need not be compiled to be counted
    dry_run = found.control.raw_launches(dry_run=True) if is_cuda else contextlib.nullcontext()
    with ax.default_device(request.param), dry_run:
        yield found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dtype", "shape"),
    [
        ("f4", (48, 40)),
        ("f4", (200, 100)),
        ("f8", (1024, 4)),
        (ml_dtypes.bfloat16, (48, 40)),
        ("i4", (48, 40)),
        ("u1", (200, 100)),
    ],
    ids=str,
)
def test_jit_adds_no_launch(meter, dtype, shape, quiet_fallback):
    x, y = (ax.array(RNG.uniform(1, 4, shape).astype(dtype)) for _ in "xy")
    names = {"np": ax, "nn": nn, "x": x, "y": y, "mask": x > 2, "rows": ax.array([1, 2, 2])}
    names["cube"] = x.reshape(4, -1, shape[1])
    worse = {}
    for call in CALLS.strip().replace("\n", "; ").split("; "):
        eager = eval(f"lambda: {call}", names)
        (_, before), (_, after) = ([meter.count(f) for _ in "12"] for f in (eager, ax.jit(eager)))
        if after.launches > before.launches or after.uploads > before.uploads:
            worse[call] = before, after
    assert not worse


@pytest.mark.cuda
@pytest.mark.parametrize("transform", [lambda f: f, ax.jit], ids=["eager", "jit"])
def test_the_journal_has_every_launch_of_a_generated_kernel(transform):
    x, softmax = ax.ones((3, 37), "f4", device="cuda"), transform(nn.softmax)
    for _ in range(3):  # the later ones repeat a plan
        with journal.kept() as entries:
            softmax(x, -1)
        assert entries["kernel", "fused"] == 1


@pytest.mark.cuda
@pytest.mark.slow
@pytest.mark.parametrize("transform", [lambda f: f, ax.jit], ids=["eager", "jit"])
@pytest.mark.parametrize(
    "call",
    [
        "x.mean()",
        "x.std(ddof=1)",
        "x.var((1, 2))",
        "x[:, :, ::-1][:, ::-1].var((1, 2), keepdims=True)",
        "x.mean((0, 1))",
    ],
)
def test_a_small_statistic_over_adjacent_axes_is_one_launch(transform, call):
    host, statistic = RNG.normal(size=(4, 12, 40)), eval(f"lambda x: {call}")
    x = ax.array(host, device="cuda")
    with journal.kept() as entries:
        result = transform(statistic)(x)
    close(result, statistic(host))
    assert {name: n for (how, name), n in entries.items() if how == "kernel"} == {"fused": 1}
