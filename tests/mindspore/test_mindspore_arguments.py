"""What any operator does with arguments that are not arrayx's own arrays."""

import numpy
import pytest

import arrayx as ax
from arrayx import mindspore as ms
from checks import run_python, same


def test_a_numpy_target_is_written():
    target = numpy.ones(2, "f4")
    ms.InplaceAddExt(target, [1.0, 2.0], 2)
    assert target.tolist() == [3, 5]


@pytest.mark.parametrize("write", [ms.InplaceAddExt, ms.InplaceCopy, ms.Assign])
def test_a_numpy_target_cannot_take_a_derivative(write):
    def loss(x, target):
        write(target, x)
        return (target * x).sum()

    x, plain = ax.array([1.0, 2.0]), numpy.zeros(2)
    with pytest.raises(TypeError, match=f"{write.__name__}: .* would drop the derivative"):
        ax.grad(lambda x: loss(x, plain))(x)
    assert not plain.any()
    same(ax.grad(lambda x: loss(x, ax.zeros(2)))(x), numpy.array([2.0, 4.0]))


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ([0], "not list"),
        (numpy.int32(0), "not a scalar"),
        (numpy.zeros(1, ">i4"), "native byte order"),
        (numpy.broadcast_to(0, 1), "read-only"),
        (numpy.ma.zeros(1), "not MaskedArray"),
    ],
)
def test_a_target_that_a_write_would_not_reach_is_refused(target, words):
    with pytest.raises((TypeError, ValueError), match=f"InplaceZero: input is written.*{words}"):
        ms.InplaceZero(target)


def test_a_numpy_target_beside_a_device_array_is_refused():
    with pytest.raises(ValueError, match=r"InplaceCopy: input .* must be on pretend:0"):
        ms.InplaceCopy(numpy.zeros(2), ax.ones(2, device="pretend:0"))


def test_big_endian_arguments():
    same(ms.Muls(numpy.array([1, 2], ">f4"), numpy.array(2, ">f4")), numpy.array([2, 4], "f4"))


def test_out_is_an_operand_like_any_other(quiet_fallback):
    for device in ("cpu", "pretend:0"):
        dout, out = ax.array([[1.0, 0.0], [0.5, 0.5]], device=device)
        assert ms.SoftmaxBackward(dout=dout, out=out).tolist() == [0.25, -0.25]
        assert out.tolist() == [0.5, 0.5]


def test_the_namespace_loads_on_first_use_and_loads_little_else():
    code = """
        import sys
        import arrayx as ax

        print(any("mindspore" in name for name in sys.modules))
        print(ax.mindspore.Add(1, 2), {"scipy", "ml_dtypes", "arrayx.distributed"} & {*sys.modules})
        print(ax.mindspore.Ones(1, "bfloat16").dtype)
    """
    assert run_python(code).splitlines() == ["False", "3 set()", "bfloat16"]
