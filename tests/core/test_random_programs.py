"""Random programs give NumPy's values, dtypes, aliasing and errors."""

import numpy
import pytest
from hypothesis import given, settings

import arrayx as ax
from arrayx_signatures.core.devices import current_device
from checks import outcome
from programs import LARGE_SHAPES, SHAPES, programs


def run_in_step(program, device, into=ax.asarray):
    arrays, statements = program
    theirs = {"np": numpy} | {name: array.copy() for name, array in arrays.items()}
    ours = {"np": ax} | {
        name: into(ax.array(array, device=device)) for name, array in arrays.items()
    }
    for statement in statements:
        got, (want, warned) = outcome(exec, statement, ours)[0], outcome(exec, statement, theirs)
        if device != "cpu" and got is ValueError and want is None and DeprecationWarning in warned:
            return  # devices refuse what a later NumPy refuses
        assert got == want, statement
        for name in [name for name in theirs if name.startswith("v")]:
            if isinstance(theirs[name], numpy.generic):
                # A scalar cannot be written to, so carry on with arrays.
                theirs[name], ours[name] = numpy.array(theirs[name]), ours[name].copy()
                ours[name] = ax.array(ours[name], device=device)
            value = numpy.asarray(ours[name])
            assert value.dtype == theirs[name].dtype, statement
            assert value.shape == theirs[name].shape, statement
            assert numpy.allclose(value, theirs[name], rtol=1e-5, atol=0), statement


@pytest.mark.portable
@given(programs(SHAPES))
def test_small_arrays(program):
    run_in_step(program, current_device())


@pytest.mark.portable
@given(programs(SHAPES))
def test_arrays_of_the_standards_namespace(program):
    run_in_step(program, current_device(), ax.array_api.asarray)


@settings(max_examples=settings.default.max_examples // 3)
@given(programs(LARGE_SHAPES[:3]) | programs(LARGE_SHAPES[3:]))
def test_arrays_large_enough_to_thread(program):
    arrays, statements = program
    # Broadcasting a new axis against a large array would not fit in memory.
    run_in_step((arrays, [s for s in statements if "None" not in s or "axis" in s]), "cpu")


@pytest.mark.usefixtures("quiet_fallback")
@given(programs(SHAPES))
def test_on_a_device(program):
    run_in_step(program, "pretend:0")
