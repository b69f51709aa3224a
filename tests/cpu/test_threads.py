"""The thread pool: its size, and its safety."""

import concurrent.futures
import os
import sys
import warnings

import numpy
import pytest

import arrayx as ax
from arrayx_backends import cpu
from checks import run_python, same

DATA = numpy.random.default_rng(0).normal(size=(1001, 777))


def mixed_work(x):
    single = x.astype("f")
    return [ax.exp(x), x.sum(), single.sum(0), x.std(1), (x + 1j).sum(), x[x > 0], ax.sort(x, 0)]


def test_results_do_not_depend_on_the_thread_count(threads):
    threads(1)
    alone = [numpy.asarray(part).tobytes() for part in mixed_work(ax.array(DATA))]
    for count in (2, 3, 7):
        threads(count)
        assert [numpy.asarray(part).tobytes() for part in mixed_work(ax.array(DATA))] == alone


@pytest.mark.parametrize("position", [0, 500_000, -1])
def test_errstate_sees_errors_from_every_thread(threads, position):
    threads(4)
    x = ax.ones(1_000_000)
    x[position] = 0
    with ax.errstate(divide="raise"), pytest.raises(FloatingPointError, match="divide by zero"):
        ax.log(x)
    with pytest.warns(RuntimeWarning, match="divide by zero encountered in divide"):
        1 / x
    seen = []
    with ax.errstate(divide="call", call=lambda kind, flag: seen.append(kind)):
        1 / x
        x + 1
    assert seen == ["divide by zero"]
    with ax.errstate(over="raise"), pytest.raises(FloatingPointError):
        (x * 1e303).sum()


def test_errstate_reaches_calls_that_are_shared_out_in_slices(threads):
    threads(4)
    x = ax.ones(1_000_000)
    x[-1] = 1e200
    with ax.errstate(over="raise"), pytest.raises(FloatingPointError):
        ax.polyval(ax.ones(3), x)


def test_many_python_threads_at_once(threads):
    threads(3)

    def work(scale):
        x = ax.array(DATA) * scale
        return (x + x).sum(), ax.sort(x)[0]

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        for scale, got in enumerate(pool.map(work, range(32))):
            same(got, ((DATA * scale + DATA * scale).sum(), numpy.sort(DATA * scale)[0]))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fork_after_threaded_work(threads):
    threads(2)
    x = ax.array(DATA)
    want = (x * 2).sum()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # Python's own, about any thread
        child = os.fork()
    if child == 0:
        os._exit(0 if (x * 2).sum() == want else 1)
    assert os.waitpid(child, 0)[1] == 0


def test_interrupt_leaves_the_library_working():
    code = """
        import _thread, threading, arrayx as ax
        x = ax.ones((2000, 1000))
        for work in (ax.sin, ax.sort):
            threading.Timer(0.1, _thread.interrupt_main).start()
            try:
                while True:
                    work(x)
            except KeyboardInterrupt:
                print((x + x).sum())
    """
    assert run_python(code).split() == ["4000000.0"] * 2


COUNT = "from arrayx_backends.cpu import thread_count; import arrayx; print(thread_count())"


@pytest.mark.skipif(sys.platform != "linux", reason="needs sched_setaffinity")
@pytest.mark.parametrize(
    ("settings", "want"),
    [
        ({}, 10**6),
        ({"OMP_NUM_THREADS": "1"}, 1),
        ({"OMP_NUM_THREADS": "1,4"}, 1),
        ({"OMP_NUM_THREADS": "1", "ARRAYX_NUM_THREADS": "2"}, 2),
        ({"ARRAYX_NUM_THREADS": "many", "OMP_NUM_THREADS": "1"}, 1),
    ],
)
def test_thread_count_follows_the_environment(settings, want):
    clean = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    assert int(run_python(COUNT, env=clean | settings)) == min(want, len(os.sched_getaffinity(0)))


@pytest.mark.skipif(sys.platform != "linux", reason="needs sched_setaffinity")
def test_thread_count_follows_affinity():
    pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
    assert run_python(pin + COUNT) == "1"


@pytest.mark.parametrize(
    ("groups", "files", "quotas"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, {1.5}),
        ("0::/", {"cpu.max": "max 100000"}, set()),
        ("0::/pod/job", {"pod/cpu.max": "50000 100000", "pod/job/cpu.max": "max 1000"}, {0.5}),
        (
            "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a",
            {"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"},
            {3},
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, set()),
        ("0::/", {}, set()),
    ],
)
def test_a_containers_quota_is_read(tmp_path, groups, files, quotas):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert set(cpu.threads.cpu_quotas(str(tmp_path))) == quotas


@pytest.mark.parametrize(("quotas", "count"), [([0.5], 1), ([16, 2.5], 3), ([], 8), ([64], 8)])
def test_the_thread_count_respects_the_quota(monkeypatch, quotas, count):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(cpu.threads, "cpu_quotas", lambda: quotas)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delenv("ARRAYX_NUM_THREADS", raising=False)
    assert cpu.threads.default_thread_count() == count


def test_an_openblas_that_loaded_first_is_restarted_with_a_short_idle_time():
    run_python(
        """
import ctypes, os
os.environ.pop("OPENBLAS_THREAD_TIMEOUT", None)
import numpy
x = numpy.random.default_rng(0).normal(size=(300, 300))
before = x @ x
import arrayx
library = ctypes.CDLL(numpy._core._multiarray_umath.__file__)
if hasattr(library, "openblas_read_env") and hasattr(library, "blas_server_avail"):
    assert library.openblas_thread_timeout() == 12
    assert not ctypes.c_int.in_dll(library, "blas_server_avail")
assert (x @ x == before).all() and "OPENBLAS_THREAD_TIMEOUT" not in os.environ
"""
    )
