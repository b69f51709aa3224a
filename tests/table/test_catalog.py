"""Each spelling in docs/mindspore.md against its oracle: values, writes and gradients."""

import collections

import numpy
import pytest

import arrayx as ax
from catalog import ENTRIES, OMITTED
from catalog.running import copies, loss, results, run
from checks import close, differences


def by_pytorch(entry, names):
    import torch

    samples = copies(entry.samples, torch.tensor)
    leaves = [samples[name].requires_grad_() for name in names]
    samples |= {name: samples[name].clone() for name in names}
    parts = run(entry.oracle, {"torch": torch, "F": torch.nn.functional}, samples)
    slopes = (
        torch.autograd.grad(loss(parts, torch.tensor), leaves, materialize_grads=True)
        if names
        else []
    )
    return [
        [torch.as_tensor(x).numpy(force=True) if torch.is_tensor(x) else x for x in xs]
        for xs in (parts, slopes)
    ]


def by_numpy(entry, names):
    def parts(**changed):
        samples = copies(entry.samples | changed, numpy.array)
        return results(entry.oracle(**samples), samples)

    def slope(name):
        return differences(lambda x: loss(parts(**{name: x}), numpy.asarray), entry.samples[name])

    return parts(), list(map(slope, names))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "entry",
    [
        pytest.param(x, id=x.operators[0], marks=[pytest.mark.torch] * isinstance(x.oracle, str))
        for x in ENTRIES
        if not x.is_judged
    ],
)
def test_spelling(entry):
    def ours(changed):
        samples = copies(entry.samples, ax.array) | {name: x.copy() for name, x in changed.items()}
        return run(entry.spelling, {"ax": ax, "nn": ax.nn}, samples)

    names = list(filter(entry.is_differentiated, entry.samples))
    want, slopes = (by_pytorch if isinstance(entry.oracle, str) else by_numpy)(entry, names)
    for got, expected in zip(ours({}), want, strict=True):
        assert ax.asarray(got).dtype == numpy.asarray(expected).dtype
        if numpy.isnan(expected).any():
            assert numpy.array_equal(ax.isnan(got), numpy.isnan(expected))
            got, expected = (numpy.asarray(x)[~numpy.isnan(expected)] for x in (got, expected))
        close(got, expected, entry.tolerance, entry.tolerance)
    assert names or not entry.backward
    if names:
        point = {name: ax.array(entry.samples[name]) for name in names}
        gradient = ax.grad(lambda point: loss(ours(point), numpy.asarray))(point)
        for name, slope in zip(names, slopes, strict=True):
            close(gradient[name], slope, 100 * entry.tolerance, 100 * entry.tolerance)


@pytest.mark.parametrize("entry", [x for x in ENTRIES if x.is_view], ids=lambda x: x.operators[0])
def test_view_shares_memory(entry):
    samples = copies(entry.samples, ax.array)
    base = next(iter(samples.values()))
    parts = run(entry.spelling, {"ax": ax}, samples)[: -len(samples)]
    assert parts and all(ax.shares_memory(part, base) for part in parts)


@pytest.mark.parametrize("entry", [x for x in ENTRIES if x.is_judged], ids=lambda x: x.operators[0])
def test_unpredictable_spelling(entry):
    scope = {"ax": ax, "nn": ax.nn, "rng": ax.random.default_rng(0)}
    entry.oracle(*map(numpy.asarray, run(entry.spelling, scope, copies(entry.samples, ax.array))))


def test_no_operator_is_listed_twice():
    listed = collections.Counter([*OMITTED, *[name for x in ENTRIES for name in x.operators]])
    assert [name for name, count in listed.items() if count > 1] == []
