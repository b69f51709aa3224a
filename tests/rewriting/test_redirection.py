"""The ways in: `arrayx run`, `install`, pytest and notebooks; and what a program then sees."""

import importlib.util
import pickle
import subprocess
import sys
import textwrap

import numpy
import pytest

DECAY = """
    import numpy
    from numpy import ones
    def last(rate, make=numpy.zeros):
        history = ones(3) + make(3)
        for i in (1, 2):
            history[i] = history[i - 1] * rate
        return history[-1]
    def solve(factors):
        return factors.solve(numpy.ones(2)).tolist()
"""
FACTORS = """
import numpy as np
from scipy.sparse import csc_matrix
from scipy.sparse.linalg import splu
factors = splu(csc_matrix(2 * np.eye(2)))
"""


@pytest.fixture
def python(tmp_path):
    """Writes some files, and gives the output of a command, split into lines."""

    def run(files, *words, status=0):
        for name, source in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(source))
        command = [sys.executable, *words]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status else done.stdout.splitlines()

    return run


RUN = ("-m", "arrayx", "run")


def test_an_included_package_fills_its_own_buffer(python):
    script = """
        import sys; sys.path.append("site")
        import arrayx, decay, other.inner, left_out
        print(float(arrayx.grad(decay.last)(3.0)), other.inner.np.__name__, left_out.np.__name__)
    """
    files = {"site/decay.py": DECAY, "work/a.py": script, "site/other/__init__.py": ""}
    files |= dict.fromkeys(["site/other/inner.py", "site/left_out.py"], "import numpy as np")
    included = ("--include", "decay", "--include", "other")
    assert python(files, *RUN, *included, "work/a.py") == ["6.0 arrayx numpy"]
    error = python({}, *RUN, "work/a.py", status=1)
    assert 'arrayx.install("decay")' in error and "decay.py, line 7" in error
    assert error.count("File ") == 2


def test_a_module_and_a_command(python):
    main = "import sys, numpy; print(numpy.__name__, __name__, __package__, sys.argv[1:])"
    files = {"model/__init__.py": "", "model/__main__.py": main}
    assert python(files, *RUN, "-m", "model", "-c", "--", "x") == [
        "arrayx __main__ model ['-c', '--', 'x']"
    ]
    command = FACTORS + "import math, sys\nprint(np.grad(lambda x: math.sin(x))(0.0), sys.argv)"
    assert python({}, *RUN, "-c", command + "; factors.solve(np.ones(2))", "-m") == [
        "1.0 ['-c', '-m']"
    ]


@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        (["--include", "absent", "-c", "pass"], 2, "no package called 'absent'"),
        (["--include", "scipy", "-c", "pass"], 2, "scipy cannot be redirected"),
        (["--include", "scikit-learn", "-c", "pass"], 2, "not a name that a package is imported"),
        (["-m", "absent"], 1, "No module named absent"),
    ],
)
def test_bad_names(python, words, status, complaint):
    error = python({}, *RUN, *words, status=status)
    assert complaint in error and "Traceback" not in error


def test_a_profile(python):
    command = "import numpy as np, sys; np.cov(np.eye(2)); sys.exit(3)"
    report = python({}, *RUN, "--profile", "-c", command, status=3)
    assert "Time by line" in report and "cov 1" in report


def test_install_reaches_packages_that_are_imported_and_those_that_are_not(python):
    script = FACTORS + textwrap.dedent("""
        import arrayx, early
        from early import last
        try:
            arrayx.grad(last)(3.0)
        except TypeError:
            arrayx.install("early", "late")
        import late
        print(arrayx.grad(last)(3.0), arrayx.grad(late.last)(3.0), np.__name__)
        print(early.solve(factors), late.solve(factors))
        arrayx.install()
        print(np.__name__)
        try:
            arrayx.install("absent")
        except ModuleNotFoundError as error:
            print(error)
    """)
    assert python({"early.py": DECAY, "late.py": DECAY, "a.py": script}, "a.py") == [
        "6.0 6.0 numpy",
        "[0.5, 0.5] [0.5, 0.5]",
        "arrayx",
        "install: there is no package called 'absent'",
    ]


@pytest.mark.slow
def test_workers_are_redirected(python):
    pytest.importorskip("joblib")
    script = FACTORS + textwrap.dedent("""
        import multiprocessing, joblib, decay
        factors.solve(np.ones(2))
        def work(x):
            import numpy
            return numpy.__name__, type(x).__module__, float(np.grad(decay.last)(3.0))
        if __name__ == "__main__":
            for method in ("spawn", "forkserver"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(*pool.apply(work, (np.ones(2),)))
            print(*joblib.Parallel(2)([joblib.delayed(work)(np.ones(2))])[0])
    """)
    assert python({"decay.py": DECAY, "a.py": script}, *RUN, "a.py") == ["arrayx arrayx 6.0"] * 3


def test_pickles_and_joblib_files_open_without_arrayx(python, tmp_path):
    joblib = pytest.importorskip("joblib")
    script = """
        import copy, pathlib, pickle, cloudpickle, joblib
        import numpy as np
        saved = {
            "u": np.arange(6.0).reshape(2, 3).T, "s": np.asarray(2.0) * 3, "f": np.sin, "g": np.sum,
            "rng": np.random.default_rng(1), "old": np.random.RandomState(1),
            "p": np.polynomial.Chebyshev([1, 2], [0, 4]),
        }
        for protocol in (2, 5):
            pathlib.Path(f"{protocol}.pickle").write_bytes(pickle.dumps(saved, protocol))
        total = lambda xs, f=abs: max([f(x) for x in xs]) + f(xs[0])
        pathlib.Path("function").write_bytes(cloudpickle.dumps(total))
        joblib.dump(saved, "saved.joblib")
        print({type(copy.deepcopy(saved)[key]).__module__[:6] for key in ("u", "f", "rng", "p")})
    """
    assert python({"a.py": script}, *RUN, "a.py") == ["{'arrayx'}"]
    for name in ("2.pickle", "5.pickle", "saved.joblib"):
        data = (tmp_path / name).read_bytes()
        assert b"arrayx" not in data
        saved = joblib.load(tmp_path / name, "r") if "joblib" in name else pickle.loads(data)
        assert saved["u"].tolist() == [[0, 3], [1, 4], [2, 5]] and saved["s"] == 6
        assert saved["f"] is numpy.sin and saved["g"] is numpy.sum and saved["p"](4) == 3
        assert saved["rng"].random() == numpy.random.default_rng(1).random()
        assert saved["old"].rand() == numpy.random.RandomState(1).rand()
    assert type(saved["u"]) is numpy.memmap
    function = (tmp_path / "function").read_bytes()
    assert b"arrayx" not in function.replace(bytes(tmp_path), b"")
    assert pickle.loads(function)([-1, 3]) == 4


CALLEES = {
    "scipy": FACTORS
    + textwrap.dedent("""
        import functools, scipy.linalg.blas, scipy.sparse.linalg
        class Solver:
            def __init__(self): self.factors, self.step = factors, factors.solve
            def solve(self, b): return self.factors.solve(b) + self.step(rhs=b)
        b = np.ones(2)
        print(Solver().solve(b), [factors.solve(x) for x in np.eye(2)])
        print(functools.partial(factors.solve, trans="T")(b), list(map(factors.solve, [b])))
        def repeat(step, x):
            for _ in range(3000): result = step(x)
            return result
        print(repeat(lambda x: x, b), repeat(abs, -1), repeat(factors.solve, b))
        class Node:
            def __init__(self, child): self.child = child
            def depth(self, n): return self.child.depth(n + 1) if self.child else n
        print(functools.reduce(lambda child, _: Node(child), range(900), None).depth(0))
        print(scipy.linalg.blas.dscal(2.0, b) is b, b)
    """),
    "sklearn": """
        import numpy as np
        from sklearn.linear_model import RidgeCV
        print(RidgeCV(alphas=(alphas := np.array([1.0, 2.0]))).alphas is alphas)
    """,
    "numba": """
        import numba, numpy as np
        from numba import stencil
        @numba.njit
        def twice(x): return 2 * np.sqrt(x)
        @stencil
        def smooth(a): return twice(a[-1] + a[1])
        def total(x): return np.sum(twice(x))
        x = np.arange(4.0)
        print(smooth(x), numba.njit("f8(f8[:])")(total)(x), numba.njit(lambda x: twice(x))(4.0))
    """,
    "h5py": """
        import h5py, numpy as np
        with h5py.File("a.h5", "w") as file:
            file.create_dataset("u", data=np.arange(3.0)).read_direct(out := np.zeros(3))
            file["u"].write_direct(2 * out)
            file["u"][np.array([0, 1])] = out[1:]
            print(out, file["u"][np.array([0, 2])], file["u"][out > 0])
    """,
    "torch": """
        import torch, numpy as np
        x = np.arange(3.0)
        torch.from_numpy(x)[0] = 7
        torch.asarray(x)[1] = 8
        print(x, torch.as_tensor(x), torch.tensor(x))
        def model(a): return torch.sin(a) + torch.stack([a * k for k in (1, 2)]).sum(a.dim())
        print(torch.compile(model, backend="eager", fullgraph=True)(torch.ones(2)))
    """,
    "cv2": """
        import cv2, numpy as np
        image = np.zeros((3, 3), np.uint8)
        print(cv2.line(image, (0, 0), (2, 2), 9) is image, image, cv2.merge([image, image]).shape)
        print(cv2.fillPoly(image, pts=[np.array([[0, 0], [2, 0], [0, 2]])], color=1))
    """,
    "pyarrow": """
        import pyarrow as pa, numpy as np
        x = np.arange(3, dtype="f")
        print(pa.array(x).type, pa.table({"x": x}).schema, pa.Tensor.from_numpy(x).shape)
    """,
    "pyximport": """
        import pathlib, numpy as np, pyximport
        pathlib.Path("compiled.pyx").write_text('''
        cimport numpy as cnp
        def double(cnp.ndarray[double] x): x[0] *= 2
        def extend(list arrays):
            arrays.append(<cnp.ndarray?>arrays[0] + 1)
            return [arrays]
        ''')
        pyximport.install(build_dir="build", setup_args={"include_dirs": np.get_include()})
        import compiled
        arrays = [x := np.ones(1)]
        compiled.double(x)
        print(compiled.extend(arrays)[0] is arrays, arrays, arrays[0] is x)
    """,
}


@pytest.mark.parametrize("package", CALLEES)
@pytest.mark.slow
def test_compiled_callees_take_the_programs_arrays(python, package):
    if not importlib.util.find_spec(package):
        pytest.skip(f"needs {package}")
    assert python({"a.py": CALLEES[package]}, *RUN, "a.py") == python({}, "a.py") != []


def test_redirected_code_means_the_same_and_is_cached(python, tmp_path, monkeypatch):
    monkeypatch.setenv("ARRAYX_CACHE_DIR", str(tmp_path / "cache"))
    script = """
        import sys, traceback, warnings, scipy.sparse
        warnings.showwarning = lambda *details: print(*details[2:4])
        import loud
        class Model:
            def fail(self, x): return x.missing(sorted(locals()))
        def run(model):
            return (model
                    .fail(model))
        try:
            run(Model())
        except AttributeError:
            traceback.print_exc(file=sys.stdout)
        print("arrayx_signatures.core.rewriting.syntax" in sys.modules)
    """
    files = {"a.py": script, "loud.py": "import warnings; warnings.warn('x', stacklevel=2)"}
    first, second, plain = python(files, *RUN, "a.py"), python({}, *RUN, "a.py"), python({}, "a.py")
    assert first[:-1] == plain[:-1] and first[-1] == "True" and second == plain


@pytest.mark.slow
def test_a_projects_own_tests(python):
    tests = FACTORS + textwrap.dedent("""
        import decay, outside, pytest
        def test_redirected():
            assert np.__name__ == decay.numpy.__name__ == outside.np.__name__ == "arrayx"
            assert np.grad(decay.last)(3.0) == 6
            assert factors.solve(np.ones(2)).tolist() == [0.5, 0.5]
        def test_assertions_still_explain():
            with pytest.raises(AssertionError, match="assert 2 == 3"):
                assert len(np.ones(2)) == 3
    """)
    files = {"src/decay.py": DECAY, "tests/test_a.py": tests}
    files["env/site-packages/outside.py"] = "import numpy as np"
    files["pytest.ini"] = "[pytest]\npythonpath = src env/site-packages\nfilterwarnings = error"
    words = ("-m", "pytest", "-q", "-p", "arrayx.pytest", "tests", "--arrayx-include")
    assert "2 passed" in python(files, *words, "outside")[-1]
    assert (
        "2 passed"
        in python(
            {},
            *RUN,
            "--include",
            "decay",
            "--include",
            "outside",
            "--include",
            "test_a",
            *words[:3],
            "tests",
        )[-1]
    )
    assert "no package called 'absent'" in python({}, *words, "absent", status=4)


def test_a_notebook_in_a_jupyter_kernel(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    cells = [
        "import numpy as early",
        "%load_ext arrayx",
        FACTORS + "print(np.__name__, early.__name__)\nfactors.solve(np.ones(2)).tolist()",
        """import math
%config InteractiveShell.colors = "nocolor"
def drive(turn):
    path = np.zeros(2)
    path[0] = math.cos(turn)
    return path.sum()
await __import__("asyncio").sleep(0)
print(np.grad(drive)(0.5) == -math.sin(0.5))""",
        "float(np.grad(lambda x: math.exp(x))(0.0))",
    ]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=120)
    outputs = [output for cell in notebook.cells for output in cell.outputs]
    texts = [output.get("text") or output["data"]["text/plain"] for output in outputs]
    assert texts == ["arrayx arrayx\n", "[0.5, 0.5]", "True\n", "1.0"]
