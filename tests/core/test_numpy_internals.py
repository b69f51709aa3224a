"""If a release of NumPy changes something private, arrayx goes the public way."""

import json
import os
from unittest import mock

import numpy
import pytest

import arrayx as ax
from arrayx._jit.loops.operations import draws
from arrayx_signatures.core import internals
from checks import run_python, same
from loop_checks import machine_code

ANOTHER_NUMPY = """
import ctypes, numpy
# Arrays gain a field: tp_basicsize is a type's fifth word.
ctypes.c_ssize_t.from_address(id(numpy.ndarray) + 4 * ctypes.sizeof(ctypes.c_void_p)).value += 8
umath = numpy._core.umath
places = dict(_NoValue=numpy, clip=umath, _extobj_contextvar=umath, _umath_linalg=numpy.linalg)
hidden = {name: vars(module).pop(name) for name, module in places.items()}
import arrayx._jit._recorder
for name, module in places.items():  # NumPy itself still needs them
    setattr(module, name, hidden[name])
"""
PROGRAM = """
import json, numpy, arrayx as ax
from arrayx_signatures.core._native import layout_of

def program(np, x):
    z = (x[:6] * 1j + 1).reshape(2, 3)
    small = [(z.imag[1:] + z.real).T.tolist() for _ in range(3)]
    clipped, inverse = np.clip(x[:6], 1.0, 3.0), np.linalg.inv(x[:4].reshape(2, 2))
    return small, clipped.tolist(), inverse.tolist(), float(np.sum(x * 2))

def owner(x):
    return numpy._core.multiarray.get_handler_name(layout_of(x))

@ax.jit
def owner_of_a_temporary(x):
    y = x + 1
    return owner(y), y.sum()

x = ax.arange(2.0**17)
assert program(ax, x) == program(numpy, numpy.arange(2.0**17))
for _ in range(3):  # until jit expects it to die
    reserver, total = owner_of_a_temporary(x)
    assert total == 2**16 * (2**17 + 1)
with numpy.errstate(divide="raise"):
    try:
        raise SystemExit(ax.jit(lambda x: 1 / x)(x))
    except FloatingPointError:
        print(json.dumps([owner(x * 2), reserver]))
"""


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitiser's build recycles nothing")
def test_this_numpy_is_as_assumed():
    assert internals.ERROR_STATE is not None
    assert json.loads(run_python(PROGRAM)) == ["arrayx", "arrayx_jit"]


def test_another_numpy_allocates_for_itself_and_gives_the_same_results():
    assert json.loads(run_python(ANOTHER_NUMPY + PROGRAM)) == ["default_allocator"] * 2


def test_a_random_state_that_hides_its_bit_generator():
    class Secretive(numpy.random.RandomState):
        _bit_generator = None

    source = numpy.random.PCG64(0)
    assert internals.bit_generator_of(Secretive(source)) is source


def test_a_loop_calls_the_generator_if_numpy_exports_no_distributions():
    def walk(rng, x):
        for i in range(len(x)):
            x[i] = rng.normal()
        return x

    with mock.patch.object(draws, "_address", return_value=0) as address, machine_code():
        got = ax.jit(walk)(numpy.random.default_rng(0), ax.zeros(50))
    assert address.called
    same(got, numpy.random.default_rng(0).normal(size=50))
