"""Optimisers, clipping and schedules."""

import math

import numpy
import pytest

import arrayx as ax
from arrayx import optim
from checks import close, same

RNG = numpy.random.default_rng(0)
PYTORCHS = [
    ("SGD", {}),
    ("SGD", {"momentum": 0.9, "dampening": 0.3, "weight_decay": 0.1}),
    ("SGD", {"momentum": 0.8, "nesterov": True, "maximize": True, "weight_decay": 0.1}),
    ("Adam", {}),
    ("Adam", {"betas": (0.5, 0.6), "weight_decay": 0.1, "amsgrad": True, "eps": 0.1}),
    ("AdamW", {}),
    ("AdamW", {"betas": (0.5, 0.6), "weight_decay": 0.2, "amsgrad": True, "maximize": True}),
    ("Adagrad", {}),
    ("Adagrad", {"lr_decay": 0.1, "weight_decay": 0.1, "initial_accumulator_value": 0.5}),
    ("RMSprop", {}),
    ("RMSprop", {"momentum": 0.9, "centered": True, "weight_decay": 0.1, "maximize": True}),
]
EVERY_KIND = {
    "sgd": optim.sgd(0.05, 0.5),
    "adam": optim.adam(0.1),
    "adamw": optim.adamw(optim.cosine_decay(0.1, 9), amsgrad=True),
    "adagrad": optim.adagrad(0.1),
    "rmsprop": optim.rmsprop(centered=True),
    "ftrl": optim.ftrl(0.1, l1=0.01),
    "came": optim.came(0.003),
}
each_kind = pytest.mark.parametrize("optimizer", EVERY_KIND.values(), ids=EVERY_KIND)


def sample(dtype="f4"):
    rng = numpy.random.default_rng(1)
    return {"w": ax.asarray(rng.normal(size=(3, 2)), dtype), "b": [ax.ones(2, dtype)]}


def loss(params):
    return ((params["w"] + params["b"][0]) ** 2).sum()


def trained(optimizer, params, state=None, steps=3, transform=lambda f: f):
    step = transform(lambda params, state: optimizer.update(params, ax.grad(loss)(params), state))
    state = state or optimizer.init(params)
    for _ in range(steps):
        params, state = step(params, state)
    return params, state


def close_trees(got, want, tolerance=1e-4):
    assert ax.tree.structure(got) == ax.tree.structure(want)
    ax.tree.map(lambda x, y: close(x, y, tolerance, tolerance), got, want)


@pytest.mark.torch
@pytest.mark.parametrize(("name", "options"), PYTORCHS)
def test_against_pytorch(name, options):
    import torch

    def draw():
        pair = RNG.normal(size=(2, 3))
        return [RNG.normal(size=(3, 2)), numpy.asarray(RNG.normal()), pair[0] + 1j * pair[1]]

    params = draw()
    leaves = list(map(torch.tensor, params))
    ours, theirs = (
        getattr(optim, name.lower())(**options),
        getattr(torch.optim, name)(leaves, **options),
    )
    state = ours.init(params)
    for _ in range(6):
        grads = draw()
        for leaf, grad in zip(leaves, grads, strict=True):
            leaf.grad = torch.tensor(grad)
        theirs.step()
        params, state = ours.update(params, grads, state)
        for got, want in zip(params, leaves, strict=True):
            close(got, want, 1e-12, 1e-13)


# The published formulas, for what PyTorch lacks. Each starts in the middle of training.

W, G, M = numpy.random.default_rng(2).normal(size=(3, 3, 2))
V = numpy.random.default_rng(3).uniform(0.1, 0.9, (3, 2))


def adam_step(w, g, m, v, decay=0.0, corrections=(1 - 0.9**3, 1 - 0.999**3)):
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
    move = m / corrections[0] / (numpy.sqrt(v / corrections[1]) + 1e-8)
    return w - 0.1 * (move + decay * w), m, v


def rmsprop_step(w, g, square, velocity):
    square = 0.99 * square + 0.01 * g**2
    velocity = 0.9 * velocity + g / (numpy.sqrt(square) + 1e-8)
    return w - 0.1 * velocity, square, velocity


def ftrl_step(w, g, n, z):
    z = z + g - w * (numpy.sqrt(n + g**2) - numpy.sqrt(n)) / 0.1
    pulled = -(z - numpy.sign(z) * 2) / (numpy.sqrt(n + g**2) / 0.1 + 2 * 0.3)
    return numpy.where(abs(z) > 2, pulled, 0), n + g**2, z


MOMENTS = {"exp_avg": M, "exp_avg_sq": V}
FORMULAS = {
    "sgd": (optim.sgd(0.1), lambda w, g: [w - 0.1 * g], {}),
    "adagrad": (
        optim.adagrad(0.1, eps=0),
        lambda w, g, total: (w - 0.1 * g / numpy.sqrt(total + g**2), total + g**2),
        {"sum": V},
    ),
    "adam": (optim.adam(0.1), adam_step, MOMENTS),
    "adamw": (optim.adamw(0.1), lambda *row: adam_step(*row, 0.01), MOMENTS),
    "uncorrected": (
        optim.adamw(0.1, bias_correction=False),
        lambda *row: adam_step(*row, 0.01, (1, 1)),
        MOMENTS,
    ),
    "rmsprop": (
        optim.rmsprop(0.1, momentum=0.9),
        rmsprop_step,
        {"square_avg": V, "momentum_buffer": M},
    ),
    "ftrl": (optim.ftrl(0.1, l1=2, l2=0.3), ftrl_step, {"sum": V, "linear": M}),
}


@pytest.mark.parametrize(("optimizer", "formula", "slots"), FORMULAS.values(), ids=FORMULAS)
def test_whole_steps_and_steps_on_rows_against_formulas(optimizer, formula, slots):
    table, state = ax.array(W), {"step": 2, **ax.tree.map(ax.array, slots)}
    new, after = optimizer.update(table, G, state)
    close([new, *map(after.get, slots)], formula(W, G, *slots.values()))

    optimizer.update_rows(table, [2, 0, 2], G, state)
    want = numpy.array(formula(W, numpy.array([G[1], G[1], G[0] + G[2]]), *slots.values()))
    want[:, 1] = [x[1] for x in (W, *slots.values())]
    close([table, *map(state.get, slots)], want)


def test_came_against_its_paper():
    came, want = optim.came(0.1), W
    got, state = W, came.init(W)
    m = r = c = big_r = big_c = 0
    for g in (G, G[::-1]):
        r = 0.999 * r + 0.001 * (g**2 + 1e-30).sum(1)
        c = 0.999 * c + 0.001 * (g**2 + 1e-30).sum(0)
        u = g / numpy.sqrt(numpy.outer(r, c) / r.sum())
        u = u / max(1, numpy.sqrt(numpy.mean(u**2)))
        m = 0.9 * m + 0.1 * u
        big_r = 0.9999 * big_r + 0.0001 * ((u - m) ** 2 + 1e-16).sum(1)
        big_c = 0.9999 * big_c + 0.0001 * ((u - m) ** 2 + 1e-16).sum(0)
        want = want - 0.1 * m / numpy.sqrt(numpy.outer(big_r, big_c) / big_r.sum())
        got, state = came.update(got, g, state)
        close(got, want)


@each_kind
@pytest.mark.portable
def test_descends_and_leaves_its_arguments_alone(optimizer, chosen_device):
    start = sample()
    first = optimizer.init(start)
    params, state = trained(optimizer, start, first)
    assert loss(params) < loss(start) and state.pop("step") == 3
    close_trees((start, first), (sample(), optimizer.init(start)), 0)
    kinds = {(x.dtype.name, x.device) for x in ax.tree.leaves((params, state))}
    assert kinds == {("float32", chosen_device)}
    with ax.default_device("cpu"):
        close_trees(params, trained(optimizer, sample())[0])


@each_kind
def test_follows_its_parameters_device(optimizer, quiet_fallback):
    params, state = trained(optimizer, ax.tree.map(lambda x: x.to_device("pretend:0"), sample()))
    close_trees((params, state), trained(optimizer, sample()))
    assert {x.device for x in ax.tree.leaves((params, state | {"step": None}))} == {"pretend:0"}


@pytest.mark.parametrize("device", [None, "pretend:0"])
def test_rows_and_gradients_from_the_host(device, quiet_fallback):
    table = ax.zeros((3, 1), device=device) if device else numpy.zeros((3, 1))
    sgd = optim.sgd(1, 0.5)
    state = sgd.init(table)
    sgd.update_rows(table, [[2, 0, 2]], numpy.ones((1, 3, 1)), state)
    assert (table.tolist(), state["step"]) == ([[-1], [0], [-2]], 1)
    close(sgd.update(table, numpy.ones((3, 1)), state)[0], [[-2.5], [-1], [-4]])


@each_kind
def test_under_jit(optimizer, monkeypatch):
    monkeypatch.setenv("ARRAYX_JIT", "compile" if optimizer is EVERY_KIND["adamw"] else "interpret")
    close_trees(trained(optimizer, sample(), transform=ax.jit), trained(optimizer, sample()))


@each_kind
def test_resumes_exactly_from_a_checkpoint(optimizer, tmp_path):
    ax.tree.save(tmp_path / "run", trained(optimizer, sample(), steps=2))
    resumed = trained(optimizer, *ax.tree.load(tmp_path / "run"), steps=1)
    close_trees(resumed, trained(optimizer, sample()), 0)


@pytest.mark.parametrize("dtype", ["float16", ax.bfloat16])
def test_half_precision_keeps_its_state_in_single(dtype):
    adam, w = optim.adam(0.25), ax.ones(2, dtype)
    w, state = adam.update(w, ax.full(2, 1e-4, dtype), adam.init(w))  # its square underflows
    assert (w.dtype, state["exp_avg_sq"].dtype, w.tolist()) == (dtype, "float32", [0.75, 0.75])


def test_the_rate_can_be_differentiated():
    def after_a_step(lr):
        sgd = optim.sgd(lr)
        return sgd.update(3.0, 2.0, sgd.init(3.0))[0] ** 2

    close(ax.grad(after_a_step)(0.5), 2 * (3 - 0.5 * 2) * -2)


def test_a_schedule_counts_from_zero():
    sgd = optim.sgd(lambda step: [1.0, 10.0][step])
    w, state = sgd.update(0.0, 1.0, sgd.init(0.0))
    assert (w, sgd.update(w, 1.0, state)[0]) == (-1, -11)


@pytest.mark.torch
def test_schedules_against_pytorch():
    import torch
    from torch.optim import lr_scheduler as theirs

    for schedule, kind, arguments in [
        (optim.step_decay(0.1, 3, 0.5), theirs.StepLR, (3, 0.5)),
        (optim.exponential_decay(0.1, 0.9), theirs.ExponentialLR, (0.9,)),
        (optim.linear_decay(0.1, 5, 0.02), theirs.LinearLR, (1, 0.2, 5)),
        (optim.cosine_decay(0.1, 7, 0.01), theirs.CosineAnnealingLR, (7, 0.01)),
        (optim.warmup(0.1, 4), theirs.LinearLR, (0.25, 1, 3)),
    ]:
        sgd = torch.optim.SGD([torch.zeros(1)], 0.1)
        scheduler = kind(sgd, *arguments)
        for step in range(8):
            close(schedule(step), scheduler.get_last_lr()[0])
            sgd.step()
            scheduler.step()


def test_a_schedule_starts_after_its_warmup_and_stays_at_its_end():
    schedule = optim.warmup(optim.cosine_decay(1.0, 2, 0.5), 2)
    close(list(map(schedule, range(7))), [0.5, 1, 1, 0.75, 0.5, 0.5, 0.5])


@pytest.mark.parametrize(("norm_type", "norm"), [(1, 19), (2, 13), (math.inf, 12)])
def test_clipping_by_norm(norm_type, norm):
    grads = {"a": numpy.float32([3, -4]), "b": (numpy.float16([[12]]), numpy.float32([]))}
    clipped, found = optim.clip_grad_norm(grads, 2, norm_type)
    close(found, norm)
    close_trees(clipped, ax.tree.map(lambda g: g * 2 / norm, grads), 1e-3)
    same(ax.tree.leaves(optim.clip_grad_norm(grads, 20, norm_type)[0]), ax.tree.leaves(grads))


def test_clipping_by_value():
    same(optim.clip_grad_value([numpy.float16([-3, 1, 5])], 2), [numpy.float16([-2, 1, 2])])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        ("optim.adam(-1)", ValueError, "adam: lr"),
        ("optim.adamw(betas=(0.9, 1))", ValueError, "adamw: betas"),
        ("optim.sgd(nesterov=True)", ValueError, "nesterov"),
        ("optim.cosine_decay(1, 0)", ValueError, "steps"),
        ("optim.clip_grad_norm(w, -1)", ValueError, "max_norm"),
        ("adam.init([ax.arange(2)])", TypeError, "floating"),
        ("adam.update(w, w[0], state)", ValueError, r"grads has shape \(2,\) .* \(3, 2\)"),
        ("adam.update(w, None, state)", ValueError, "grads has None"),
        ("adam.update([w], [w, w], adam.init([w]))", ValueError, "grads has the structure"),
        ("adam.update(w, w, adam.init(w[0]))", ValueError, r"state\['exp_avg'\] has shape"),
        ("adam.update(w, state, w)", ValueError, "state must be"),
        ("adam.update_rows(w, [0, 3], w[:2], state)", IndexError, "rows"),
        ("adam.update_rows(w, [0], w, state)", ValueError, r"grads \(3, 2\)"),
        ("came.update_rows(w, [0], w[:1], came.init(w))", ValueError, "each element"),
    ],
)
def test_refusals(call, error, words):
    w = ax.ones((3, 2))
    state = EVERY_KIND["adam"].init(w)
    with pytest.raises(error, match=words):
        eval(call, {"ax": ax, "optim": optim, "w": w, "state": state, **EVERY_KIND})
    assert (w == 1).all() and state["step"] == 0 and not state["exp_avg"].any()


def test_learning_rate_is_checked_at_once():
    with pytest.raises(TypeError, match="adam: the first argument is lr"):
        ax.optim.adam([ax.ones(2)])
    with pytest.raises(ValueError, match="sgd: lr must not be negative"):
        ax.optim.sgd(numpy.float32(-1))


@pytest.mark.parametrize("name", ["sgd", "adamw", "adagrad", "rmsprop"])
def test_a_large_parameter_is_updated_by_one_kernel_with_the_same_bits(name, launches, monkeypatch):
    def trained(param):
        state = EVERY_KIND[name].init(param)
        for _ in range(2):
            param, state = EVERY_KIND[name].update(param, ax.sin(param), state)
        return param

    monkeypatch.setenv("ARRAYX_JIT", "compile")
    param = ax.array(numpy.random.default_rng(0).normal(size=1 << 18), "f4")
    same(trained(param)[:1000], trained(param[:1000]))
    assert launches.call_count == 2
