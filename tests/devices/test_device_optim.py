"""An optimiser's update takes few launches, and gives the CPU's result."""

import itertools

import numpy
import pytest

import arrayx as ax
from arrayx import optim
from arrayx.optim import _kernels
from arrayx_signatures.core import journal
from checks import close
from meters import meter_for

pytestmark = pytest.mark.slow
RATE = optim.cosine_decay(0.1, 9)
SHAPES = [(3, 2), (5,), (2,), (2, 1, 4), (0, 2), (7,), (4, 3), (3,), (9,)]
KINDS = {
    "adamw": optim.adamw(RATE),
    "amsgrad": optim.adamw(RATE, (0.5, 0.6), 0.1, 0.2, amsgrad=True, maximize=True),
    "uncorrected": optim.adam(RATE, (0.75, 0.875), bias_correction=False),
    "long memory": optim.adamw(RATE, (0.9, 0.99999)),
    "adam": optim.adam(RATE, weight_decay=0.1),
    "sgd": optim.sgd(RATE, 0.9, weight_decay=0.1, nesterov=True),
    "adagrad": optim.adagrad(RATE, 0.1),
    "rmsprop": optim.rmsprop(RATE, momentum=0.5, centered=True),
    "ftrl": optim.ftrl(RATE, l1=0.01),
}


@pytest.fixture(params=[pytest.param(k, marks=getattr(pytest.mark, k)) for k in ("cuda", "ascend")])
def device(request):
    return ax.empty(0, device=request.param).device


def arrays(seed, device, dtype="f4", shapes=SHAPES):
    rng = numpy.random.default_rng(seed)
    return [ax.array(rng.normal(size=shape), dtype, device=device) for shape in shapes]


def assert_agree(got, want):
    for x, y in zip(ax.tree.leaves(got), ax.tree.leaves(want), strict=True):
        x, y = numpy.asarray(x), numpy.asarray(y)
        assert (x.dtype, x.shape) == (y.dtype, y.shape)
        close(x.astype(complex), y.astype(complex), 2**-7 if x.itemsize == 2 else 3e-5, 1e-6)


def counted(device, work):
    """What `work` gives, and its launches. It must upload nothing."""
    meter, results = meter_for(device), []
    if meter is None:
        return work(), 0
    launches, uploads = meter.count(lambda: results.append(work()))
    assert not uploads
    return results[0], launches


@pytest.mark.parametrize(("kind", "dtype"), [*zip(KINDS, itertools.cycle([ax.bfloat16, "f4"]))])
def test_each_step_is_the_cpus_in_few_launches(kind, dtype, device):
    optimizer, params = KINDS[kind], arrays(0, device, dtype)
    state = optimizer.init(params)
    for seed, update in enumerate([optimizer.update, ax.jit(optimizer.update)], 1):
        given = params, arrays(seed, device, dtype), state
        before = ax.tree.map(lambda x: x if type(x) is int else x.to_device("cpu"), given)
        (params, state), launches = counted(device, lambda f=update, x=given: f(*x))
        assert launches <= (1 if "cuda" in device else 4) * (len(SHAPES) - 1)
        assert_agree((given, (params, state)), (before, optimizer.update(*before)))


@pytest.mark.parametrize("count", [1, 120])
@pytest.mark.parametrize("dtype", ["f4", "f2"])
def test_adamw_is_within_its_budget(count, dtype, device):
    params, adamw = arrays(0, device, dtype, [(3, 2)] * count), KINDS["adamw"]
    state = adamw.init(params)
    with journal.kept() as entries:
        _, launches = counted(device, lambda: adamw.update(params, params, state))
    assert launches <= min(4 * count + 1, 120)  # on Ascend, one fills a constant that is then kept
    assert "cuda" in device or ("kernel", "optim.adamw") in entries


def test_batches_have_one_dtype_and_a_limited_size(device, monkeypatch):
    monkeypatch.setattr(_kernels, "JOINED_SIZE", 14)

    def stepped(device):
        params = [
            *arrays(0, device),
            *arrays(1, device, "f2", [(), (1,), (3,), (99,)]),
            *arrays(2, device, "c8", [(2,)] * 3),
        ]
        grads = [x.T.copy().T[..., ::-1] if x.ndim else x for x in params]
        return KINDS["adamw"].update(params, grads, KINDS["adamw"].init(params))

    assert_agree(stepped(device), stepped("cpu"))


@pytest.mark.parametrize("tracked", [0, 1, 2])
def test_a_step_can_be_differentiated(tracked, device):
    def after_a_step(params, lr, decay):
        adamw = optim.adamw(lr, eps=0.5, weight_decay=decay)
        grads, _ = optim.clip_grad_norm([ax.sin(x) for x in params], 1.0)
        return sum((x * x).sum() for x in adamw.update(params, grads, adamw.init(params))[0])

    def slope(device):
        given = [arrays(0, device, shapes=[(3,)] * 3), 0.1, 0.2]
        if tracked:
            given[tracked] = ax.array(given[tracked], "f4", device=device)
        return ax.grad(after_a_step, tracked)(*given)

    assert_agree(slope(device), slope("cpu"))


@pytest.mark.parametrize(
    ("clip", "dtype"), [(optim.clip_grad_norm, "f2"), (optim.clip_grad_value, "f4")]
)
def test_clipping_takes_few_launches(clip, dtype, device):
    grads = arrays(0, device, dtype)
    got, launches = counted(device, lambda: clip(grads, 0.5))
    assert launches <= 3 * len(grads)
    assert_agree(got, clip(arrays(0, "cpu", dtype), 0.5))
