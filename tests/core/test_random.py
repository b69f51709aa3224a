"""Random streams are NumPy's, draw for draw."""

import copy
import pickle

import numpy
import pytest

import arrayx as ax
from checks import same


@pytest.mark.parametrize(
    "make",
    [
        lambda np: np.random.default_rng(3),
        lambda np: np.random.default_rng(np.arange(3)).spawn(2)[1],
        lambda np: np.random.Generator(np.random.Philox(np.random.SeedSequence(np.arange(3)))),
        lambda np: np.random.RandomState(3),
        lambda np: np.random.seed(3) or np.random,
    ],
)
def test_streams(make):
    def draws(np):
        rng, deck = make(np), np.arange(10)
        rng.shuffle(deck)
        weights = np.array([0.2, 0.3, 0.5])
        return [
            deck,
            rng.normal(),
            rng.normal(weights, 2.0),
            rng.choice(deck[:3], 4, p=weights),
            rng.choice(100, 4, replace=False),
            rng.permutation(deck),
            rng.multivariate_normal(np.zeros(2), np.eye(2), 3),
            rng.dirichlet(weights),
        ]

    same(draws(ax), draws(numpy))


@pytest.mark.parametrize("make", [ax.random.default_rng, ax.random.RandomState])
def test_copies_continue_the_stream(make):
    rng = make(0)
    rng.normal()
    clones = [copy.deepcopy(rng), pickle.loads(pickle.dumps(rng))]
    want = numpy.asarray(rng.normal(size=3))
    for clone in clones:
        same(clone.normal(size=3), want)


def test_shuffling_a_list_of_arrays_moves_the_arrays_themselves():
    items = [ax.full(2, index) for index in range(8)]
    shuffled, order = list(items), list(range(8))
    ax.random.default_rng(0).shuffle(shuffled)
    numpy.random.default_rng(0).shuffle(order)
    assert all(got is items[index] for got, index in zip(shuffled, order, strict=True))


def test_generators_pass_for_numpys_and_back():
    rng = ax.random.default_rng(0)
    assert isinstance(rng, numpy.random.Generator) and ax.random.default_rng(rng) is rng
    assert isinstance(numpy.random.default_rng(0), ax.random.Generator)
    assert isinstance(rng.bit_generator, ax.random.PCG64)
