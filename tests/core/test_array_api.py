"""Where `arrayx.array_api` departs from NumPy to follow the standard."""

import math

import numpy
import pytest

import arrayx as ax
import arrayx.array_api as xp
from checks import same


def test_namespace_and_versions():
    assert ax.ones(1).__array_namespace__() is xp and xp.__array_api_version__ == "2025.12"
    assert [name for name in xp.__all__ if not hasattr(ax, name)] == []
    assert xp.__array_namespace_info__().default_device() == "cpu"
    with pytest.raises(ValueError, match="not supported"):
        ax.ones(1).__array_namespace__(api_version="2020.10")


def test_results_are_always_arrays():
    x = xp.asarray([[2.0, 1.0], [1.0, 2.0]])
    total = xp.sum(x)
    results = [total, xp.sqrt(total), xp.argmax(x), xp.vecdot(x[0], x[1]), xp.linalg.det(x)]
    results += [*xp.unstack(x[0]), xp.linalg.vector_norm(x), xp.flip(total), xp.any(x)]
    assert {(type(result), result.shape) for result in results} == {(ax.ndarray, ())}


def test_sorting_and_sets():
    x = xp.asarray([2, 9, 2, 5, 9])
    same(xp.argsort(x, descending=True), numpy.array([1, 4, 3, 0, 2]))
    same(xp.sort(x, descending=True), numpy.array([9, 9, 5, 2, 2]))
    same(xp.unique_values(x), numpy.array([2, 5, 9]))
    assert xp.unique_counts(xp.asarray([math.nan, math.nan])).counts.tolist() == [1, 1]


def test_special_cases_and_dtypes():
    quotients = xp.floor_divide(xp.asarray([math.inf, 1.0, 7.0]), xp.asarray([2.0, -math.inf, 2.0]))
    assert str(quotients.tolist()) == "[inf, -0.0, 3.0]"
    assert complex(xp.expm1(xp.asarray(complex(math.inf, 0)))) == complex(math.inf, 0)
    assert xp.linalg.eigvals(xp.eye(2, dtype=xp.float32)).dtype == xp.complex64
    assert xp.finfo(xp.float32).eps == 2.0**-23 and type(xp.finfo(xp.float32).eps) is float
