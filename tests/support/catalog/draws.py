"""Random numbers. The streams are NumPy's, so only their distributions can match MindSpore's."""

import numpy
import scipy.stats

from ._entries import satisfies

SHAPE = (40, 50)
BLANK = numpy.zeros(SHAPE, "f4")
RAMP = numpy.linspace(0.1, 0.9, BLANK.size, dtype="f4").reshape(SHAPE)
LEVEL = 1e-3


def continuous(operators, spelling, distribution, dtype, **samples):
    def judge(result, *_):
        assert (result.shape, result.dtype) == (SHAPE, dtype)
        assert scipy.stats.kstest(distribution.cdf(result).ravel(), "uniform").pvalue > LEVEL

    satisfies(operators, spelling, judge, by="a Kolmogorov-Smirnov test", **samples)


def discrete(operators, spelling, chances, dtype, **samples):
    """`chances` is for each integer from 0 up."""

    def judge(result, *_):
        assert (result.shape, result.dtype) == (SHAPE, dtype)
        counts = [(result == k).sum() for k in range(len(chances))]
        assert sum(counts) == result.size
        assert scipy.stats.chisquare(counts, numpy.multiply(chances, result.size)).pvalue > LEVEL

    satisfies(operators, spelling, judge, by="a chi-squared test", **samples)


uniform, normal = scipy.stats.uniform, scipy.stats.norm
continuous("RandExt", "rng.random(shape, ax.float32)", uniform(), "f4", shape=SHAPE)
continuous("RandLikeExt", "rng.random(x.shape, x.dtype)", uniform(), "f4", x=BLANK)
continuous("Randn", "rng.standard_normal(shape, ax.float32)", normal(), "f4", shape=SHAPE)
continuous("RandnLike", "rng.standard_normal(x.shape, x.dtype)", normal(), "f4", x=BLANK)
continuous("UniformExt", "rng.uniform(2, 5, x.shape).astype(x.dtype)", uniform(2, 3), "f4", x=BLANK)
continuous("InplaceUniform", "x[...] = rng.uniform(2, 5, x.shape)", uniform(2, 3), "f4", x=BLANK)
continuous("InplaceNormal", "x[...] = rng.normal(2, 3, x.shape)", normal(2, 3), "f4", x=BLANK)
continuous(
    "InplaceExponential",
    "x[...] = rng.exponential(1 / rate, x.shape)",
    scipy.stats.expon(scale=0.25),
    "f4",
    x=BLANK,
    rate=4,
)
continuous("NormalFloatFloat", "rng.normal(2, 3, shape)", normal(2, 3), "f8", shape=SHAPE)
continuous("NormalFloatTensor", "rng.normal(2, std)", normal(2, RAMP), "f8", std=RAMP)
continuous("NormalTensorFloat", "rng.normal(mean, 0.1)", normal(RAMP, 0.1), "f8", mean=RAMP)
continuous(
    "NormalTensorTensor", "rng.normal(mean, std)", normal(-RAMP, RAMP), "f8", mean=-RAMP, std=RAMP
)

EVEN, COIN = [0.25] * 4, [0.7, 0.3]
discrete("RandInt", "rng.integers(0, 4, shape)", EVEN, "i8", shape=SHAPE)
discrete("RandIntLike", "rng.integers(0, 4, x.shape).astype(x.dtype)", EVEN, "f4", x=BLANK)
discrete("InplaceRandom", "x[...] = rng.integers(0, 4, x.shape)", EVEN, "f4", x=BLANK)
discrete("BernoulliExt", "(rng.random(p.shape) < p).astype(p.dtype)", COIN, "f4", p=BLANK + 0.3)
discrete("InplaceBernoulliScalar", "x[...] = rng.random(x.shape) < 0.3", COIN, "f4", x=BLANK)
discrete(
    "InplaceBernoulliTensor", "x[...] = rng.random(x.shape) < p", COIN, "f4", x=BLANK, p=BLANK + 0.3
)
discrete(
    "MultinomialExt",
    "rng.choice(len(weights), shape, replace=True, p=weights / weights.sum())",
    [0.1, 0.6, 0.3],
    "i8",
    weights=numpy.array([1.0, 6.0, 3.0]),
    shape=SHAPE,
)


def is_a_shuffle(result):
    assert result.dtype == "i8" and sorted(result) == list(range(500))
    assert scipy.stats.spearmanr(result, range(500)).pvalue > LEVEL


def repeats_its_draws(first, second):
    assert numpy.array_equal(first, second) and len(set(first)) == 3


satisfies("RandpermExt RandpermV2", "rng.permutation(500)", is_a_shuffle, by="a rank test")
satisfies(
    "Generator",
    "state = rng.bit_generator.state; first = rng.random(3); "
    "rng.bit_generator.state = state; first, rng.random(3)",
    repeats_its_draws,
    by="its own earlier draws",
)
