"""`arrayx.scipy` offers what SciPy does, and needs no rewritten code."""

import importlib
import inspect
import os
import pickle
import subprocess
import sys
import textwrap

import numpy
import pytest
import scipy.interpolate

import arrayx as ax
from arrayx._scipy.twins import SUBPACKAGES
from checks import close, run_python

X = numpy.arange(5.0)


def run_file(folder, code, **variables):
    (folder / "script.py").write_text(textwrap.dedent(code))
    subprocess.run([sys.executable, folder / "script.py"], env=os.environ | variables, check=True)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("subpackage", SUBPACKAGES)
def test_names_and_signatures_are_scipys(subpackage):
    ours = {}
    exec(f"from arrayx.scipy.{subpackage} import *", ours)
    module = importlib.import_module(f"scipy.{subpackage}")
    for name in module.__all__:
        value, scipys = ours[name], getattr(module, name)
        is_written_in_python = inspect.isfunction(inspect.unwrap(value)) or inspect.isclass(value)
        if value is not scipys and is_written_in_python:
            assert str(inspect.signature(value)) == str(inspect.signature(scipys))
            assert pickle.loads(pickle.dumps(value)) is value


@pytest.mark.slow
def test_scipy_loads_on_first_use():
    code = """
        import sys, arrayx
        print("scipy" in sys.modules)
        arrayx.scipy.linalg.solve
        print("scipy.linalg" in sys.modules, "scipy.stats" in sys.modules)
    """
    assert run_python(code).split() == ["False", "True", "False"]


def test_a_module_with_no_twins_can_be_imported():
    import arrayx.scipy.constants
    from arrayx.scipy.linalg.blas import ddot
    from arrayx.scipy.sparse.csgraph import connected_components

    assert arrayx.scipy.constants.c == 299792458 and ddot(X, X) == 30
    assert connected_components(numpy.eye(3))[0] == 3
    with pytest.raises(ModuleNotFoundError, match=r"arrayx\.scipy\.nothing"):
        importlib.import_module("arrayx.scipy.nothing")


def test_classes_keep_their_relations():
    ours = ax.scipy.interpolate

    class Doubled(ours.CubicSpline):
        def __call__(self, x):
            return 2 * super().__call__(x)

    assert issubclass(ours.CubicSpline, ours.PPoly) and issubclass(Doubled, ours.PPoly)
    assert not isinstance(ours.CubicSpline(X, X), Doubled)
    close(ax.grad(Doubled(X, X**2))(1.5), 6)
    again = pickle.loads(pickle.dumps(ours.CubicSpline(X, X**2)))
    assert type(again) is scipy.interpolate.CubicSpline
    close(again(1.5), 2.25)


@pytest.mark.slow
def test_no_rewriting_is_needed(tmp_path):
    code = """
        import numpy, arrayx as ax
        from arrayx.scipy import interpolate, linalg, sparse

        x = numpy.arange(5.0)
        tables = [
            interpolate.CubicSpline(x, x**2),
            interpolate.interp1d(x, x**2),
            interpolate.make_interp_spline(x, x**3 / 3).derivative(),
            interpolate.UnivariateSpline(x, x**2, s=0),
            lambda k: interpolate.CubicSpline(x, k * x)(3.0),
            lambda k: linalg.solve_banded((0, 0), [[1 / k, 1]], [3.0, 1])[0],
            lambda k: (sparse.csr_array(numpy.eye(5)) @ (k * x))[3],
            lambda k: ((2 * sparse.eye(5)).tocsr().T @ (k * x))[3] / 2,
        ]
        numpy.testing.assert_allclose([ax.grad(table)(1.5) for table in tables], 3)
    """
    run_file(tmp_path, code, ARRAYX_REWRITE="0")


@pytest.mark.slow
def test_untracked_arrays_may_mix_with_numpys_under_scipys_array_api(tmp_path):
    code = """
        import numpy, scipy.cluster.vq, scipy.ndimage, scipy.signal, arrayx as ax
        from numpy.testing import assert_allclose

        x = numpy.arange(3.0)

        def program(scipy, y):
            output = ax.zeros(3)
            scipy.ndimage.correlate1d(y, x, output=output)
            distances = scipy.cluster.vq.vq(y[:, None], x[:1, None])[1]
            return scipy.signal.fftconvolve(y, x).sum() + distances.sum() + output[0]

        assert_allclose(program(ax.scipy, ax.array(x)), 14)
        assert_allclose(ax.grad(lambda k, y: k * program(scipy, y))(1.0, ax.array(x)), 14)
        sums = ax.vmap(lambda y: scipy.signal.fftconvolve(y, x).sum())(numpy.eye(3))
        assert_allclose(sums, 3)
        standard = ax.array_api.asarray(x)
        assert type(ax.scipy.fft.fft(standard)) is type(scipy.fft.fft(standard))
    """
    run_file(tmp_path, code, SCIPY_ARRAY_API="1")
