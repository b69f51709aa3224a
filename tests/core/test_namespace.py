"""All of NumPy's public names are there, and the table describes them truly."""

import abc
import importlib
import inspect
import pickle
import subprocess
import sys

import numpy
import pytest

import arrayx as ax
from checks import NUMPY, close, run_python, same
from folders import ROOT

MODULES = """
linalg fft random strings char rec ma ma.extras polynomial polynomial.chebyshev lib
lib.stride_tricks lib.format lib.recfunctions lib.npyio testing typing dtypes exceptions
""".split()


@pytest.mark.filterwarnings("ignore:.*(chararray|NBitBase):DeprecationWarning")
@pytest.mark.parametrize("suffix", ["", *(f".{name}" for name in MODULES)])
def test_every_public_name_is_there(suffix):
    ours, theirs = (importlib.import_module(root + suffix) for root in ("arrayx", "numpy"))
    names = set(getattr(theirs, "__all__", ())) - {"f2py", "core"}
    assert {name for name in names if not hasattr(ours, name)} == set()
    assert names <= set(dir(ours))


def test_every_attribute_of_arrays_and_ufuncs_is_there():
    removed = {"itemset", "newbyteorder", "ptp"}  # older NumPys keep stubs that raise
    assert set(dir(numpy.ndarray)) - set(dir(ax.ndarray)) - removed == set()
    assert [n for n in dir(numpy.add) if n[0] != "_" and not hasattr(ax.add, n)] == []


def test_every_function_that_dispatches_on_arrays_is_a_row():
    deprecated = {"in1d", "trapz"}
    newest = {"minmax", "top_k"}  # NumPy 2.6 runs these itself, so transforms refuse them
    for module, prefix in ((numpy, ""), (numpy.linalg, "linalg."), (numpy.fft, "fft.")):
        for name in set(module.__all__) - deprecated - newest:
            function = vars(module).get(name)
            if isinstance(function, numpy.ufunc | type(numpy.sum)):
                assert ax.ops[prefix + function.__name__].reference is function


@pytest.mark.skipif(NUMPY < "2.4.0", reason="NumPy's compiled functions have no signatures")
def test_rows_have_numpys_signatures():
    def parameters(function):
        return [
            (p.kind is p.POSITIONAL_ONLY or p.name, p.kind, p.default)
            for p in inspect.signature(function).parameters.values()
            if p.name not in ("descending", "check_bounds") or NUMPY >= "2.5.0"
        ]

    unlike = ["array", "fromstring", "arange"]  # NumPy's arange takes more than its signature shows
    # These get `descending` only in 2.6, which also changes the default of `kind`.
    unlike += ["partition", "argpartition"] if NUMPY >= "2.5.0" else []
    for name, op in ax.ops.items():
        assert op.row.declaration.__doc__, name
        is_numpys = op.row.public and op.reference is not None and not name.startswith("special.")
        if is_numpys and type(op).__name__ == "Op" and name not in unlike:
            assert parameters(op.row.declaration) == parameters(op.reference), name


def test_generated_files_are_current():
    tool = ROOT / "tools" / "generate.py"
    if numpy.__version__.startswith("2.4"):
        assert subprocess.run([sys.executable, tool, "--check"]).returncode == 0


def test_missing_names_and_modules():
    with pytest.raises(AttributeError, match="float_"):
        ax.float_  # noqa: B018
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("arrayx.nonsense")


def test_import_loads_nothing_heavy():
    code = "import sys, arrayx; print(*sys.modules)"
    heavy = {"scipy", "ml_dtypes", "numpy.ma", "numpy.random", "importlib.metadata"}
    assert heavy.isdisjoint(run_python(code).split())


def test_functions_pickle_by_name():
    for function in (ax.add, ax.sum, ax.linalg.solve, ax.ndarray.sum, ax.strings.upper):
        assert pickle.loads(pickle.dumps(function)) is function


def test_outlying_modules_take_and_return_arrays():
    def program(np):
        x = np.linspace(0, 1, 5)
        return [
            np.strings.upper(np.array(["a", "b"])),
            np.polynomial.chebyshev.chebval(x, [1, 2]),
            np.lib.stride_tricks.sliding_window_view(x, 2),
            np.emath.sqrt(x - 1),
            np.mgrid[0:2, 0:3],
            np.r_[x, 1:3],
            np.vectorize(max)(x, 0.5),
            np.add.reduceat(x, [0, 2]),
            np.multiply.outer(x, x),
            np.linalg.eigh(np.eye(2)),
            x.flat[x > 0.3],
        ]

    same(program(ax), program(numpy))


def test_masked_arrays_and_matrices_keep_their_behaviour():
    x = ax.arange(4.0)
    masked = x + ax.ma.masked_less(x, 2)
    assert isinstance(masked, numpy.ma.MaskedArray) and masked.sum() == 10
    square = x.reshape(2, 2)
    close(square * square.view(ax.matrix), [[2, 3], [6, 11]])


def test_subclassing():
    class Tagged(ax.ndarray, abc.ABC):
        def __new__(cls, values, tag):
            array = ax.asarray(values).view(cls)
            array.tag = tag
            return array

        def __array_finalize__(self, parent):
            self.tag = getattr(parent, "tag", None)

        def __getitem__(self, key):
            return ax.ndarray.__getitem__(self, key)

    tagged = Tagged([1, 2, 3], "metres")
    assert isinstance(tagged, ax.ndarray) and (ax.ones(2) * tagged[1:]).tag == "metres"
    assert not hasattr(tagged.view(ax.ndarray), "tag")


def test_user_class_whose_array_method_returns_ours():
    class Reading:
        def __array__(self, dtype=None, copy=None):
            return ax.arange(3.0)

    same(ax.asarray([Reading()]), numpy.arange(3.0)[None])
    same(ax.ones(3) + Reading(), numpy.arange(1.0, 4.0))


def test_identity_and_ownership():
    a, plain = ax.zeros(4), numpy.zeros(4)
    assert ax.asarray(a) is a and a[1:][1:].base is a and a.reshape(2, 2).T.base is a
    assert ax.add(a, 1, out=a) is a and ax.add(a, 1, plain) is plain
    assert ax.cumsum(a, out=plain) is plain and ax.modf(a, out=(a, plain)) == (a, plain)
    assert isinstance(plain, ax.ndarray) and not issubclass(ax.ndarray, numpy.ndarray)


def test_scalars_and_zero_dimensional_arrays():
    a, zero_d = ax.arange(3.0), ax.array(2.0)
    assert type(a[0]) is type(a.sum()) is type(ax.sqrt(zero_d)) is numpy.float64
    for result in (zero_d + 1, -zero_d, a[0] * zero_d, zero_d > 1, zero_d**2):
        assert issubclass(type(result), numpy.generic)


def test_zero_dimensional_results_act_like_numpys_scalars():
    x, history = ax.asarray(1) * 1, []
    for _ in range(3):
        history.append(x)
        x += 0.5
    assert history == [1, 1.5, 2] and {x: "found"}[2.5] == "found" and round(x / 2, 1) == 1.2
    with pytest.raises(TypeError, match="unhashable"):
        hash(ax.asarray(1))


def test_arguments_for_a_callback_arrive_as_themselves():
    seen = [ax.zeros(1)]
    ax.apply_along_axis(lambda row, log: log.append(row) or 0, 1, ax.ones((2, 2)), seen)
    assert len(seen) == 3


def test_nditer_writes_through():
    a = ax.arange(3)
    with ax.nditer(a, op_flags=["readwrite"]) as elements:
        for element in elements:
            element *= 2
    same(a, numpy.array([0, 2, 4]))


def test_bfloat16():
    x = ax.arange(3).astype(ax.bfloat16)
    assert (x + x).dtype == numpy.asarray(x).dtype == ax.bfloat16 and float(x.sum()) == 3


def test_a_patch_of_numpy_is_not_kept():
    code = """
        from unittest import mock
        import arrayx
        with mock.patch("numpy.random.rand", return_value=5):
            arrayx.random.rand()
        print(arrayx.random.rand() < 1)
    """
    assert run_python(code) == "True"
