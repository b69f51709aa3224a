"""`arrayx run --jit` and `install(jit=True)` compile the loops of unmodified programs."""

import os
import subprocess
import sys
import textwrap

import pytest

FILES = {
    "probe.py": """
        import sys

        def report(where):
            module = sys.modules.get("arrayx._jit.loops._runtime")
            if module and module.counts["entries"] > report.entries:
                report.entries = module.counts["entries"]
                print("compiled", where, module.counts["exits"], file=sys.stderr)

        report.entries = 0
    """,
    "helper.py": """
        import numpy as np

        def squares(n):
            a = np.zeros(n, np.int32)
            for i in range(n):
                a[i] = a[i - 1] + 2 * i + 1
            return a[-1]
    """,
    "main.py": """
        import numpy as np
        import helper, probe

        def bump():
            global count
            count += 1

        a, total, count = np.arange(4, dtype=np.float32), 0, 0
        for i, x in enumerate(a):
            total += x * i
            is_big, where = x > 1, a.argmax()
            bump()
        print(*map(repr, (i, x, total, is_big, where, count, helper.__name__)))
        print([name for name in globals() if not name.startswith("__")])
        probe.report("top")
        print(repr(helper.squares(5)))
        probe.report("helper")

        class Table:
            total = 0
            for k in range(4):
                total += k

        print(Table.total, total)
    """,
    "fails.py": """
        import numpy as np
        import probe

        def get(a, i):
            return 6 // (3 - i) * a[i]

        a, total = np.arange(5), 0
        try:
            for i in range(5):
                total += get(a, i)
        finally:
            print(i, total)
            probe.report("top")
    """,
    "spawns.py": """
        import multiprocessing
        import numpy as np
        import probe

        def work(n):
            total = np.float64(0)
            for i in range(n):
                total += i
            probe.report("child")
            return total

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.map(work, [5]))
    """,
}
JIT = "-m", "arrayx", "run", "--jit"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    for name, text in FILES.items():
        (folder / name).write_text(textwrap.dedent(text))
    return folder


@pytest.fixture(scope="module")
def python(folder):
    """Gives the status, the output and the errors of a command, and then the probe's reports."""

    def run(*words, **variables):
        done = subprocess.run(
            [sys.executable, *words],
            cwd=folder,
            env=os.environ | {"ARRAYX_JIT": "compile"} | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )
        lines = done.stderr.splitlines()
        reports = [line.removeprefix("compiled ") for line in lines if line.startswith("compiled ")]
        errors = [line for line in lines if not line.startswith("compiled ")]
        return (done.returncode, done.stdout, errors), reports

    return run


@pytest.fixture(scope="module")
def plain(python):
    return python("main.py")[0]


def test_a_script_and_then_the_same_module_from_the_cache(python, plain, tmp_path):
    def kernels():
        return {path: path.stat().st_ino for path in (tmp_path / "kernels").iterdir()}

    want = plain, ["top 0", "helper 0"]
    assert python(*JIT, "main.py", ARRAYX_CACHE_DIR=str(tmp_path), PYTHONHASHSEED="1") == want
    first = kernels()
    assert python(*JIT, "-m", "main", ARRAYX_CACHE_DIR=str(tmp_path), PYTHONHASHSEED="2") == want
    assert first and kernels() == first


def test_a_command(python, plain):
    assert python(*JIT, "-c", textwrap.dedent(FILES["main.py"])) == (plain, ["top 0", "helper 0"])


def test_nothing_is_compiled_without_the_flag(python, plain):
    assert python(*JIT[:-1], "main.py") == (plain, [])


def test_a_traceback(python):
    assert python(*JIT, "fails.py") == (python("fails.py")[0], ["top 1"])


def test_a_spawned_process(python):
    assert python(*JIT, "spawns.py") == ((0, "[np.float64(10.0)]\n", []), ["child 0"])


@pytest.mark.parametrize("early", ["", "import helper"], ids=["before", "after"])
def test_install_before_or_after_the_import(python, early):
    code = f"""
        import arrayx, probe
        {early}
        arrayx.install("helper", jit=True)
        import helper
        for i in range(3):
            pass
        probe.report("top")
        print(repr(helper.squares(5)))
        probe.report("helper")
    """
    assert python("-c", textwrap.dedent(code)) == ((0, "np.int32(25)\n", []), ["helper 0"])
