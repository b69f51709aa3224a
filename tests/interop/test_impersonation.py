"""One test for each item that `core/interop/__init__.py` lists.

Each first checks what the item assumes of the other library. If that fails, the item may be
needless or wrong for the installed version.
"""

import importlib
import inspect
import io
import re

import numpy
import pandas
import pytest
import scipy.sparse

import arrayx as ax
from arrayx_signatures.core import _native, interop
from arrayx_signatures.core.interop import duck_arrays
from checks import close


class Honest:
    """An array-like that does nothing to pass for NumPy's."""

    def __init__(self, values):
        self.values = numpy.asarray(values)

    def __array__(self, dtype=None, copy=None):
        return self.values

    def __array_ufunc__(self, *args, **kwargs):
        return NotImplemented

    def __rsub__(self, other):
        return "deferred"


def while_tracked(function):
    results = []
    ax.grad(lambda x: results.append(function(x)) or x.sum())(ax.ones(2))
    return results[0]


def test_each_item_has_a_test():
    items = re.findall(r"(?m)^(\w+)  +\S", interop.__doc__)
    assert len(items) > 10 and [item for item in items if f"test_{item}" not in globals()] == []


def test_false_class():
    assert not pandas.core.common.is_bool_indexer(Honest([True, False]))
    assert pandas.core.common.is_bool_indexer(ax.array([True, False]))
    assert while_tracked(lambda x: x[0].__class__) is numpy.float64


def test_true_class():
    for module, functions in _native.ENTRANCES.items():
        if not module.startswith("h5py"):  # its test is among those of redirection
            for name in functions:
                assert getattr(importlib.import_module(module), name).__module__ == module
    assert pandas.Series([1, 2]).isin(ax.array([2])).tolist() == [False, True]


def test_priority():
    theirs = numpy.ma.MaskedArray.__array_priority__, pandas.DataFrame.__pandas_priority__
    ours = while_tracked(lambda x: (x.__array_priority__, x.__pandas_priority__))
    assert min(ours) > max(theirs)
    assert "_inplace_method" in pandas.Series.__iadd__.__code__.co_names


def test_ufunc_hook():
    operand = Honest([1.0])
    operand.__array_priority__ = 1e9
    assert not numpy.ma.ones(1)._delegate_binop(operand)
    operand.__array_ufunc__ = None
    assert numpy.ma.ones(1) - operand == "deferred"
    assert while_tracked(lambda x: x.__array_ufunc__) is None


def test_base_class():
    close(numpy.ma.log(ax.array([1.0, -1.0])).filled(7), [0, 7])
    close(numpy.ma.power(ax.array([2.0, 3.0]), 2).filled(), [4, 9])


def test_stand_in_classes():
    with pytest.raises(ValueError, match="sub-type of ndarray"):
        numpy.ones(1).view(type=Honest)

    class Mine(ax.ndarray):
        pass

    assert type(ax.ones(1).view(Mine)) is Mine and isinstance(numpy.ones(1), ax.ndarray)
    assert isinstance(numpy.random.default_rng(), ax.random.Generator)


def test_patched_types():
    def matches_a_sequence(value):
        match value:
            case [_, _]:
                return True
        return False

    assert matches_a_sequence(ax.ones(2)) == matches_a_sequence(numpy.ones(2))
    assert repr(ax.ndarray) == "<class 'arrayx.ndarray'>"
    with pytest.raises(TypeError, match="stop_gradient"):
        while_tracked(lambda x: numpy.ones(1).__setitem__(0, x[0]))


def test_withheld_exports():
    class Both(Honest):
        __array_interface__ = numpy.zeros(0).__array_interface__

    assert numpy.asarray(Both([1.0])).size == 0
    assert numpy.asarray(ax.ones(1, ax.bfloat16)).dtype == ax.bfloat16


def test_sparse_keys():
    with pytest.raises(ValueError, match="WRITEABLE"):
        numpy.asarray(memoryview(numpy.arange(4)[::2])).flags.writeable = True
    matrix, key = scipy.sparse.lil_array((4, 4)), ax.arange(4)[::2]
    matrix[key, key] = 1
    close(matrix.toarray(), numpy.diag([1, 0, 1, 0]))


def test_implementation():
    class Overriding(Honest):
        def __array_function__(self, *call):
            return "overridden"

    assert numpy.shape(Overriding([1.0])) == "overridden"
    assert numpy.shape._implementation(Overriding([1.0])) == (1,)


def test_array_likes():
    holder = Honest([])
    holder.values = ax.ones(2)
    with pytest.raises(ValueError, match="__array__ method not producing an array"):
        numpy.asarray(holder)
    assert ax.asarray(holder).tolist() == [1, 1]


def test_poly1d():
    assert "trim_zeros" in numpy.poly1d.__init__.__code__.co_names
    close(ax.grad(lambda t: numpy.poly1d(ax.array([t, 1.0]))(2.0))(0.0), 2)


def test_archives():
    file = io.BytesIO()
    numpy.savez(file, x=numpy.ones(2))
    assert type(numpy.load(io.BytesIO(file.getvalue()))) is numpy.lib.npyio.NpzFile
    assert type(dict(ax.load(io.BytesIO(file.getvalue())))["x"]) is ax.ndarray


def test_duck_arrays():
    def leaves_to_a_method(name):
        source = inspect.getsource(getattr(numpy, name))
        return bool(re.search(r"_wrapfunc|_wrapreduction|\ba\.\w+\n", source))

    by_ufuncs = {"fix", "isneginf", "isposinf"}
    assert [x for x in duck_arrays._BY_METHOD - by_ufuncs if not leaves_to_a_method(x)] == []
    assert while_tracked(lambda x: isinstance(x * pandas.Series([1.0, 2.0]), pandas.Series))
