"""What `jit` fuses, when it compiles, and what it keeps in memory and on disk."""

import gc
import os
import subprocess
import sys

import numpy
import pytest

import arrayx as ax
from arrayx_backends.cpu import fused
from arrayx_backends.cpu.fused import machine
from arrayx_signatures.core import disk
from checks import close, run_python

N = 70_000


def kernels(f, *args):
    lines = map(str.split, ax.explain(f, *args).splitlines())
    return [" ".join(line[2 : line.index("over")]) for line in lines if line[0] == "kernel"]


def softmax(x):
    weights = ax.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def test_reductions_fuse_with_producers_and_consumers():
    x = ax.ones((300, 300))
    assert kernels(softmax, x) == ["reduce_max, subtract, exp, reduce_sum, divide"]
    assert len(kernels(ax.grad(lambda x: (softmax(x) ** 2).sum()), x)) == 1


def test_special_functions_fuse():
    assert kernels(lambda x: x * ax.special.expit(x), ax.ones(N)) == ["special.expit, multiply"]


def test_dead_values_go_and_common_ones_are_shared():
    def f(x):
        ax.exp(x).sum()
        return ax.sin(x * 2) + ax.sin(x * 2)

    assert kernels(f, ax.ones(N)) == ["multiply, sin, add"]


def test_a_write_that_overlaps_its_reads_gets_a_kernel_of_its_own():
    def f(u):
        u[1:-1] += 0.2 * (u[2:] + u[:-2])

    assert kernels(f, ax.ones(N)) == ["add", "multiply, add"]


def test_explain_names_the_line_that_flushes():
    def f(x):
        if (x * x).sum() > 0:
            return (x + 1) @ x
        return x

    text = ax.explain(f, ax.ones(3))
    assert f"{__file__}:{f.__code__.co_firstlineno + 1}\n    if (x * x).sum() > 0:" in text
    assert "library call: matmul" in text and text.endswith("kernels: 2, flushes: 2")


@pytest.fixture
def compiled(monkeypatch):
    """The source of each kernel that is loaded from now on."""
    sources, load = [], machine.load
    monkeypatch.setattr(machine, "load", lambda source: sources.append(source) or load(source))
    fused.compile_kernel.cache_clear()
    return sources


def test_changing_scalars_and_lengths_neither_compile_nor_grow(compiled):
    f, x = ax.jit(lambda x, a: (ax.abs(x * a) + a).min()), ax.ones(2 * N)
    assert f(x, 1.5) == 3 and not compiled

    def held_after(calls):
        for k in calls:
            assert f(x[: N + k], k + 0.5) == 2 * k + 1
        gc.collect()
        return sys.getallocatedblocks()

    before = held_after(range(500))
    assert held_after(range(500, 2000)) < before + 500 and len(compiled) == 1


def test_small_arrays_are_never_compiled(compiled):
    f, x = ax.jit(lambda big, x: [big.sum() * x + k for k in range(100)]), ax.ones(3)
    for _ in range(200):
        assert f(ax.ones(N), x)[-1][0] == N + 99
    assert not compiled


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_peak_memory():
    """In arrays of 16 MB, as the system counts them: tracemalloc cannot see jit's temporaries."""
    code = """
        import os, pathlib, re
        import arrayx as ax

        def peak():
            status = pathlib.Path("/proc/self/status").read_text()
            return int(re.search(r"VmHWM:\\s*(\\d+)", status)[1]) * 1024

        def chain(x):
            return ax.tanh(x * 2) * ax.exp(-x) + ax.sqrt(x + 1)

        def long_loop(x):
            for _ in range(100):
                x = x + ax.ones(len(x))
            assert x[0] == 101

        x = ax.ones(2_000_000)
        os.environ["ARRAYX_JIT"] = "compile"
        ax.jit(chain)(x[:100_000])  # LLVM's own memory is not to count
        before = peak()
        for mode, f in (("compile", chain), ("interpret", chain), ("auto", long_loop)):
            os.environ["ARRAYX_JIT"] = mode
            ax.jit(f)(x)
            print((peak() - before) / x.nbytes)
    """
    fused_chain, unfused_chain, long_loop = map(float, run_python(code).split())
    assert fused_chain < 1.3 and unfused_chain > 1.7 and long_loop < 20


PROGRAM = "import arrayx as ax; print(ax.jit(lambda x: (x * 2 + 1).sum())(ax.ones(9)))"


def environment(folder):
    return os.environ | {"ARRAYX_CACHE_DIR": str(folder), "ARRAYX_JIT": "compile"}


def test_processes_share_the_cache_and_rebuild_damaged_entries(tmp_path):
    env, command = environment(tmp_path), [sys.executable, "-c", PROGRAM]
    together = [subprocess.Popen(command, env=env, stdout=subprocess.PIPE) for _ in range(3)]
    assert {process.communicate()[0] for process in together} == {b"27.0\n"}
    (entry,) = (tmp_path / "kernels").iterdir()
    whole, written = entry.read_bytes(), entry.stat().st_mtime_ns
    assert run_python(PROGRAM, env=env) == "27.0" and entry.stat().st_mtime_ns == written
    for damaged in (b"", whole[:-100], whole[:200] + bytes(300) + whole[500:]):
        entry.write_bytes(damaged)
        assert run_python(PROGRAM, env=env) == "27.0" and entry.read_bytes() == whole


def test_an_unusable_folder_is_no_error(tmp_path):
    (tmp_path / "file").touch()
    assert run_python(PROGRAM, env=environment(tmp_path / "file")) == "27.0"


def test_the_folder_is_private_and_bounded(tmp_path, monkeypatch):
    monkeypatch.setenv("ARRAYX_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(disk, "MAX_FILES", 8)
    for number in range(20):
        disk.write("kernels", str(number), b"code")
    disk.write("kernels", "key", b"code")
    folder = tmp_path / "kernels"
    assert len(list(folder.iterdir())) <= 8 and folder.stat().st_mode & 0o077 == 0
    assert disk.read("kernels", "key") == b"code" and disk.read("kernels", "other") is None
    folder.chmod(0o777)
    assert disk.read("kernels", "key") is None


def test_fused_arithmetic_has_numpys_bits(compiling):
    x = numpy.random.default_rng(0).normal(size=(2, N)).astype("f")
    close(ax.jit(lambda a, b: a * b + a / b - 0.1)(*x), x[0] * x[1] + x[0] / x[1] - 0.1, 0, 0)
