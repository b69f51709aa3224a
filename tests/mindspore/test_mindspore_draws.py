"""What a seed and an offset promise, under each transform and on a device."""

import numpy
import pytest

import arrayx as ax
from arrayx import mindspore as ms
from checks import close

X = numpy.linspace(1, 2, 200, dtype="f4")


def equal(first, second):
    return numpy.array_equal(numpy.asarray(first), numpy.asarray(second))


def test_each_pair_has_a_stream_of_its_own():
    pairs = [(0, 0), (0, 1), (0, 4), (1, 0), (1, 1), (-1, 0)]
    draws = numpy.array([ms.RandExt((2000,), *pair, "f8") for pair in pairs])
    assert len(numpy.unique(draws)) == draws.size  # none is another, shifted
    assert abs(numpy.corrcoef(draws) - numpy.eye(len(pairs))).max() < 0.08
    assert equal(draws[2], ms.RandExt((2000,), ax.array([0]), ax.array(4), "f8"))


@pytest.mark.parametrize("transform", [lambda f: f, ax.jit], ids=["plain", "jit"])
def test_a_device_repeats_no_draw_from_a_plan(transform, quiet_fallback):
    def step(x, generator):
        seed, offset, _ = ms.Generator(0, (*generator, 4))
        return ms.DropoutExt(x, 0.5, seed, offset)[0], ms.Dropout(x)[0]

    with ax.default_device("pretend:0"):
        x, generator = ax.array(X), (ax.array(3), ax.array(0))
        seeded, unseeded = zip(*[transform(step)(x, generator) for _ in range(4)], strict=True)
    assert {each.device for each in seeded + unseeded} == {"pretend:0"}
    assert all(equal(got, ms.DropoutExt(X, 0.5, 3, 4 * k)[0]) for k, got in enumerate(seeded))
    assert len({numpy.asarray(each).tobytes() for each in unseeded}) == 4


def test_unseeded_draws_follow_the_global_state():
    def draws():
        return [ms.Dropout(X)[1].tolist(), ms.RandpermV2(50, -1).tolist()]

    ax.random.seed(1)
    first, second = draws(), draws()
    ax.random.seed(1)
    assert draws() == first and first[0] != second[0] and first[1] != second[1]


def test_vmap_gives_each_example_its_offset():
    got = ax.vmap(lambda offset: ms.Randn((3,), 1, offset))(ax.arange(3))
    assert equal(got, [ms.Randn((3,), 1, offset) for offset in range(3)])


def test_a_mask_makes_the_round_trip():
    output, mask = ms.DropoutExt(X, 0.3, 1, 2)
    assert equal(mask, ms.DropoutGenMaskExt(X.shape, 0.3, 1, 2, X.dtype))
    assert equal(output, ms.DropoutDoMaskExt(X, mask, 0.3))
    assert equal(output, ms.FuncDropoutExt(X, 0.3, True, False, 1, 2))
    pull = ax.vjp(lambda x: ms.DropoutExt(x, 0.3, 1, 2)[0], ax.array(X))[1]
    close(pull(X[::-1])[0], ms.DropoutGradExt(X[::-1], mask, 0.3))


def test_dropout_in_place_gives_its_input():
    x = ax.array(X)
    assert ms.FuncDropoutExt(x, 0.3, True, True, 1, 2) is x and not equal(x, X)


def test_no_derivative_flows_through_a_draw():
    def total(x):
        overwritten = ms.InplaceUniform(x.copy(), 0, 1, 0, 0)
        return (x + overwritten + ms.NormalTensorTensor(x, x, 0, 0)).sum()

    assert (ax.grad(total)(ax.array(X)) == 1).all()


@pytest.mark.parametrize("dtype", ["float16", ax.bfloat16])
def test_nothing_is_rounded_out_of_bounds(dtype):
    assert ms.RandExt((20000,), 0, 0, dtype).max() < 1
    draws = ms.UniformExt(ax.zeros(2000, dtype), 96.02, 100, 0, 0).tolist()
    assert 96.02 <= min(draws) < max(draws) < 100
    assert ms.UniformExt(ax.zeros(2, dtype), 3, 3, 0, 0).tolist() == [3, 3]
    assert ms.RandInt(4000, 4096, (2000,), 0, 0, dtype).max() < 4096
