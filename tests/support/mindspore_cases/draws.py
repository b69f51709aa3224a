"""Random draws, dropout, and the generator of their seeds and offsets."""

import numpy

from arrayx_signatures import lazy

from ._declaring import array, cases, judged, normal, refuses

stats = lazy.Module("scipy.stats")

SHAPE = (20, 30)
LEVEL = 1e-3
ARRAYS = {
    "shape": SHAPE,
    "blank": numpy.zeros(SHAPE, "f4"),
    "ramp": numpy.linspace(0.1, 0.9, 600, dtype="f4").reshape(SHAPE),
    "seed": array([5], "i8"),
}


def continuous(operators, calls, expected):
    """`expected` gives the distribution and the dtype, from the arguments in order."""

    def judge(result, **arguments):
        distribution, dtype = expected(*arguments.values())
        assert (result.shape, result.dtype) == (SHAPE, dtype)
        assert stats.kstest(distribution.cdf(result.astype(float)).ravel(), "uniform")[1] > LEVEL

    judged(operators, calls, judge, by="a Kolmogorov-Smirnov test", **ARRAYS)


def has_chances(draws, chances):
    """`chances` is by value, and need not add up to 1."""
    counts, weights = [(draws == value).sum() for value in chances], array([*chances.values()], "d")
    assert sum(counts) == draws.size
    assert stats.chisquare(counts, weights / weights.sum() * draws.size)[1] > LEVEL


def discrete(operators, calls, expected):
    def judge(result, **arguments):
        chances, dtype = expected(*arguments.values())
        assert (result.shape, result.dtype) == (SHAPE, dtype)
        has_chances(result, chances)

    judged(operators, calls, judge, by="a chi-squared test", **ARRAYS)


SHAPED = "f(shape, seed, 0); f(shape, -1, 4, 'float16'); f(shape, 1, 8, 'float64')"
LIKE = "f(blank, seed, 0); f(blank.astype(bfloat16), 1, 4); f(blank > 0, 1, 8, 'float64')"
continuous("RandExt", SHAPED, lambda *given: (stats.uniform(), given[-1] or "f4"))
continuous("Randn", SHAPED, lambda *given: (stats.norm(), given[-1] or "f4"))
continuous("RandLikeExt", LIKE, lambda x, *rest: (stats.uniform(), rest[-1] or x.dtype))
continuous("RandnLike", LIKE, lambda x, *rest: (stats.norm(), rest[-1] or x.dtype))
TWO_NUMBERS = "f(blank, 2, 5, seed, 0); f(blank.astype('f2'), -1.5, array(0.5), 1, 4)"
continuous(
    "UniformExt InplaceUniform", TWO_NUMBERS, lambda x, a, b, *_: (stats.uniform(a, b - a), x.dtype)
)
continuous("InplaceNormal", TWO_NUMBERS, lambda x, mean, std, *_: (stats.norm(mean, std), x.dtype))
continuous(
    "InplaceExponential",
    "f(blank, 4, seed, 0); f(blank.astype('f8'), 0.5, 1, 4)",
    lambda x, rate, *_: (stats.expon(scale=1 / rate), x.dtype),
)
for name, call, dtype in [
    ("NormalFloatFloat", "f(2, 3, shape, seed, 0)", "f4"),
    ("NormalFloatTensor", "f(2.0, ramp.astype('f8'), seed, 0)", "f8"),
    ("NormalTensorFloat", "f(ramp.astype('f2'), 0.1, seed, 0)", "f2"),
    ("NormalTensorTensor", "f(-ramp[0].astype('f2'), ramp, seed, 0)", "f2"),
]:
    continuous(name, call, lambda mean, std, *_, dtype=dtype: (stats.norm(mean, std), dtype))


def even(low, high):
    return dict.fromkeys(range(low, high), 1)


discrete(
    "RandInt",
    "f(-1, 3, shape, seed, 0); f(250, 256, shape, 1, 4, 'uint8'); f(0, 3, shape, 1, 8, 'float16')",
    lambda low, high, *rest: (even(low, high), rest[-1] or "i8"),
)
discrete(
    "RandIntLike",
    "f(blank, -1, 3, seed, 0); f(blank, 0, 2, 1, 4, 'bool')",
    lambda x, low, high, *rest: (even(low, high), rest[-1] or x.dtype),
)
discrete(
    "InplaceRandom UniformExt",
    "f(blank.astype('i4'), -2, 3, seed, 4)",
    lambda x, low, high, *_: (even(low, high), x.dtype),
)
discrete("InplaceRandom", "f(blank.astype('i1'), 123)", lambda *_: (even(123, 128), "i1"))
discrete("InplaceRandom", "f(blank.astype('f2'), 2044)", lambda *_: (even(2044, 2049), "f2"))
discrete("InplaceRandom", "f(blank > 0)", lambda *_: (even(0, 2), "?"))
COIN = {0: 7, 1: 3}
discrete("BernoulliExt", "f(blank + 0.3, seed, 0)", lambda *_: (COIN, "f4"))
discrete(
    "InplaceBernoulliScalar",
    "f(blank, 0.3, seed, 0); f(blank > 0, 0.3, 1, 4)",
    lambda x, *_: (COIN, x.dtype),
)
discrete(
    "InplaceBernoulliTensor",
    "f(blank, blank + 0.3, seed, 0); f(blank.astype('i4'), array([0.3]), 1, 4)",
    lambda x, *_: (COIN, x.dtype),
)


def follows_its_weights(result, input, num_samples, replacement, **_):
    assert (result.shape, result.dtype) == ((*input.shape[:-1], num_samples), "i8")
    has_chances(result if replacement else result[:, 0], {0: 1, 2: 6, 3: 3})
    assert replacement or (numpy.sort(result) == [0, 2, 3]).all()


judged(
    "MultinomialExt",
    "f(weights, 500, True, 5, 0); f(np.tile(weights, (200, 1)), 3, False, 5, 4)",
    follows_its_weights,
    by="a chi-squared test",
    weights=array([1, 0, 6, 3]),
)


def is_a_shuffle(result, n, dtype, **_):
    assert result.dtype == dtype and sorted(result) == list(range(n.item() if numpy.ndim(n) else n))
    assert stats.spearmanr(result, range(len(result)))[1] > LEVEL


SHUFFLES = "f(200, 5, 0); f(array([128], 'i8'), 1, 4, 'int8'); f(50, 1, 8, 'float16')"
judged("RandpermExt RandpermV2", SHUFFLES, is_a_shuffle, by="a rank test")

refuses("RandExt Randn", "dtype", "f((2,), 0, 0, 'int32')")
refuses("RandExt Randn", "shape", "f((2, -1), 0, 0)")
refuses("RandExt", "seed", "f((2,), 0.5, 0); f((2,), i, 0)")
refuses("RandnLike", "input", "f(i, 0, 0)")
refuses("RandInt", "high", "f(3, 3, (2,), 0, 0); f(0, 257, (2,), 0, 0, 'uint8')")
refuses("InplaceRandom", "from_", "f(x, 3, 2); f(mask, -1); f(x.astype('f2'), 4000)")
refuses("InplaceUniform", "to", "f(x, 2, 1, 0, 0); f(x, 0, np.inf, 0, 0)")
refuses("InplaceNormal", "std", "f(x, 0, -1, 0, 0)")
refuses("NormalTensorTensor", "std", "f(x, x, 0, 0); f(x, p.T, 0, 0)")
refuses("InplaceExponential", "lambd", "f(x, 0, 0, 0)")
refuses("BernoulliExt", "input", "f(x, 0, 0); f(array([np.nan]), 0, 0)")
refuses("InplaceBernoulliScalar", "p", "f(x, 1.5, 0, 0)")
refuses("InplaceBernoulliTensor", "p", "f(x, y, 0, 0); f(v, p, 0, 0)")
refuses("MultinomialExt", "input", "f(x, 1, True, 0, 0); f(0 * p, 1, True, 0, 0)")
refuses("MultinomialExt", "num_samples", "f(p, 4, False, 0, 0); f(p, 0, True, 0, 0)")
refuses("RandpermExt RandpermV2", "n", "f(-1, 0, 0); f(129, 0, 0, 'int8')")
refuses("RandpermV2", "seed", "f(3, -2)")


# Dropout


def bits_of(mask, shape):
    return numpy.unpackbits(mask, bitorder="little")[: numpy.prod(shape, dtype=int)].reshape(shape)


def masked(x, mask, p):
    return (x * bits_of(mask, x.shape).astype(x.dtype) / (1 - p if p < 1 else 1)).astype(x.dtype)


def keeps_its_share(result, x, keep_prob, **_):
    output, mask = result
    assert {(part.shape, part.dtype) for part in result} == {(x.shape, x.dtype)}
    numpy.testing.assert_allclose(output, x * mask / keep_prob, 1e-3)
    has_chances(mask, {0: 1 - keep_prob, 1: keep_prob})


def is_a_mask(result, shape, p, **_):
    assert (result.shape, result.dtype) == ((80,), "u1")
    has_chances(bits_of(result, shape), {0: p, 1: 1 - p})


def follows_its_mask(result, input, p, **_):
    is_a_mask(result[1], input.shape, p)
    numpy.testing.assert_allclose(result[0], masked(input, result[1], p), 1e-3, strict=True)


def drops_its_share(result, input, p, inplace, **_):
    has_chances(result, {0: p, 2 / (1 - p): 1 - p})
    numpy.testing.assert_array_equal(input, result if inplace else 2)


for name, calls, judge in [
    ("Dropout", "f(ramp, 0.8, 1, 2); f(ramp.astype('f2'), Seed1=3)", keeps_its_share),
    ("DropoutGenMaskExt", "f(shape, 0.2, seed, 0, 'float16')", is_a_mask),
    ("DropoutExt", "f(ramp, 0.2, seed, 0); f(ramp.astype('f2'), 0.7, 1, 4)", follows_its_mask),
    ("FuncDropoutExt", "f(blank + 2, 0.75, True, False, seed, 0)", drops_its_share),
    ("FuncDropoutExt", "f(blank + 2, 0.2, True, True, 1, 4)", drops_its_share),
]:
    judged(name, calls, judge, by="a chi-squared test", **ARRAYS)

cases("Dropout", "f(x, 1.0); f(s, 1.0); f(edges.astype('f2'), 1.0)", outputs=1)
cases(
    "FuncDropoutExt",
    "f(x, 0.5, False, False, 0, 0); f(x, 0.0, True, True, 0, 0); f(x, 1.0, True, False, 0, 0)",
    formula=lambda x, p, *_: x * (p < 1),
)
cases(
    "DropoutDoMaskExt DropoutGradExt",
    """f(x, bits, 0.25); f(s, bits, 0.5); f(wide, bits, 0.1); f(x.astype(bfloat16), bits, 0.3)
    f(x, 0 * bits, 1.0); f(x[:0], bits[:0], 0.5)""",
    formula=masked,
    bits=array([0b10101101, 0b0110, *[255] * 14], "u1"),
    wide=normal(3, 4),
)
refuses("Dropout", "keep_prob", "f(x, 0.0); f(x, 1.5)")
refuses("DropoutExt", "p", "f(x, -0.1, 0, 0)")
refuses("DropoutDoMaskExt", "mask", "f(x, mask, 0.5); f(x, np.ones(1, 'u1'), 0.5)")
refuses("DropoutGenMaskExt", "dtype", "f((2,), 0.5, 0, 0, 'int32')")
refuses("FuncDropoutExt", "input", "f(i, 0.5, True, True, 0, 0)")


# Generator

HOLDERS = {"a": array(5, "i8"), "b": array(7, "i8")}
cases(
    "Generator",
    """f(0, (a, b, array(12, 'i8'))); f(2, (a, b)); f(3, (a, b, np.arange(200, 216, dtype='u1')))
    f(4, (a, b, array(-9, 'i8'))); f(5, (a, b)); f(0, (a[None], b[None], array([2**63 - 1], 'i8')))
    """,
    parameters="inputs",
    **HOLDERS,
)


def has_a_new_seed(result, inputs, **_):
    seed, offset, state = result
    assert state.view("<i8").tolist() == [*seed, *offset] == [inputs[0], 0] != [5, 0]
    assert inputs[1] == 0


judged("Generator", "f(1, (a, b))", has_a_new_seed, by="its own state", **HOLDERS)
refuses("Generator", "cmd", "f(6, (a, b))", **HOLDERS)
refuses(
    "Generator",
    "inputs",
    """f(0, (a, b)); f(2, (a, b, a)); f(3, (a, b, v))
    f(4, (a, s, b)); f(4, (a, b, s)); f(2, (5, 7))""",
    **HOLDERS,
)
