"""Hard use of threads, forks, signals and memory. Usage: soak.py SCENARIO ROUNDS

A fault here is a crash or a hang, so `test_soak.py` gives each scenario a process of its own.
"""

import concurrent.futures
import contextlib
import faulthandler
import gc
import itertools
import multiprocessing
import os
import random
import signal
import sys
import threading
import time
from pathlib import Path

import numpy

import arrayx as ax
import soak_work
from arrayx._jit import plans
from arrayx_backends import cpu
from arrayx_signatures.core._native import active_levels
from soak_work import LARGE, SMALL, WORK, check, sample

PATIENCE = 100  # seconds, after which a child of a fork is taken to hang


def operands(shape):
    return ax.array(sample(shape)), sample(shape)


def in_threads(function, count):
    with concurrent.futures.ThreadPoolExecutor(count) as pool:
        return list(pool.map(function, range(count)))


def threads(rounds):
    """Every kind of work at once, on the same operands."""
    shared = [operands(SMALL), operands(LARGE)]

    def work_in_some_order(seed):
        jobs = list(itertools.product(WORK, shared)) * rounds
        for work, pair in random.Random(seed).sample(jobs, len(jobs)):
            work(*pair)

    sys.setswitchinterval(1e-5)
    for tier in ("auto", "compile"):
        os.environ["ARRAYX_JIT"] = tier
        in_threads(work_in_some_order, 4)


def forks(rounds):
    """The child uses the arrays that other threads were reading and writing at the fork."""
    x, plain = operands(LARGE)
    counts, done = ax.zeros(LARGE), threading.Event()
    handler = signal.getsignal(signal.SIGINT)
    os.environ["ARRAYX_JIT"] = "compile"

    @ax.jit
    def count(steps):
        counts[...] += 1
        y = x
        for step in steps:  # a new program, so that there is always something to compile
            y = y + x if step == "1" else y * x
        return y

    def keep_counting():
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            count(f"{number:b}")

    def keep_working():
        while not done.is_set():
            soak_work.eager(x, plain)
            soak_work.grad(x, plain)

    def in_child():
        signal.alarm(PATIENCE)
        assert signal.getsignal(signal.SIGINT) is handler
        assert counts.min() == counts.max()
        x[0] = x[0]
        soak_work.eager(x, plain)
        soak_work.jit(x, plain)

    def keep_forking():
        try:
            for _ in range(4 * rounds):
                time.sleep(0.01)
                child = multiprocessing.get_context("fork").Process(target=in_child)
                child.start()
                child.join()
                assert child.exitcode == 0
                if (pid := os.fork()) == 0:
                    signal.alarm(PATIENCE)
                    os._exit(int(counts.min() != counts.max()))
                assert os.waitpid(pid, 0)[1] == 0
        finally:
            done.set()

    # Python itself hangs in a child that imports what another thread was importing at the fork.
    soak_work.eager(x, plain)
    soak_work.grad(x, plain)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        working = pool.submit(keep_working)
        forking = threading.Thread(target=keep_forking)
        forking.start()
        keep_counting()
        forking.join()
        working.result()


def settings():
    """What an interrupted call must leave as it was."""
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    return active_levels(), numpy.geterr(), handlers


def interrupts(rounds):
    """Ctrl-C at random moments of work on large arrays."""
    x, plain = operands(LARGE)
    moments, pressed = random.Random(0), []

    def handler(number, frame):
        pressed.append(number)  # since Python drops what is raised in a finalizer
        raise KeyboardInterrupt

    def press(armed, delay):
        armed.acquire()
        time.sleep(delay)
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, handler)
    before = settings()
    for work in WORK * 2 * rounds:
        work(x, plain)
        pressed.clear()
        armed = threading.Lock()
        armed.acquire()
        presser = threading.Thread(target=press, args=[armed, moments.uniform(0, 0.005)])
        presser.start()
        with contextlib.suppress(KeyboardInterrupt):
            armed.release()
            while not pressed:
                work(x, plain)
        presser.join()
        assert settings() == before
        work(x, plain)


def is_interrupted_at(moment, function, *args):
    """Press Ctrl-C as the call passes one of the places at which Python looks for signals."""
    moments = itertools.count()

    def press(frame, event, argument):
        if event in ("call", "c_return") and next(moments) == moment:
            signal.raise_signal(signal.SIGINT)

    try:
        sys.setprofile(press)
        function(*args)
        sys.setprofile(None)
    except KeyboardInterrupt:
        sys.setprofile(None)
    return next(moments) > moment


def interrupts_everywhere(rounds):
    """Ctrl-C at each moment in turn, since the ones that matter are too short to hit by chance."""
    x, plain = operands(SMALL)
    os.environ["ARRAYX_JIT"] = "interpret"
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    before = settings()
    for work in WORK if rounds > 1 else [soak_work.grad, soak_work.jvp, soak_work.vmap]:
        work(x, plain)
        for moment in itertools.count():
            if not is_interrupted_at(moment, work, x, plain):
                break
            assert settings() == before, (work, moment)
            work(x, plain)
        assert moment > 10

    @ax.jit
    def add(total, term):
        total += term
        total += term

    # What was deferred must be over when the call ends, since NumPy's writes cannot be seen.
    add(x.copy(), plain)
    for moment in itertools.count():
        total, term = ax.zeros(SMALL), numpy.ones(SMALL)
        if not is_interrupted_at(moment, add, total, term):
            break
        term[...] = 100
        assert settings() == before, moment
        assert total.min() == total.max() <= 2, moment
    assert moment > 10


def numpy_leaks_dtypes():
    """2.1.0 does, whenever it promotes a Python integer."""
    x = numpy.ones(1)
    before = sys.getrefcount(x.dtype)
    for _ in range(100):
        numpy.add(x, 1)
    return sys.getrefcount(x.dtype) - before >= 100


def leaks(rounds):
    """Once the caches are full, more of the same work holds no more of anything."""
    small, large, (long, _) = operands(SMALL), operands(LARGE), operands(2000)
    watched = [*small, *large, long, None, True, False, NotImplemented, Ellipsis, (), ax.ndarray]
    watched += [] if numpy_leaks_dtypes() else [numpy.dtype(code) for code in "?lfd"]
    lengths = itertools.cycle(range(1000, 2000))
    os.environ["ARRAYX_JIT"] = "compile"

    def held_after(repeats):
        for _, threaded in zip(range(repeats), itertools.cycle(WORK)):
            for work in WORK:
                work(*small)
            in_threads(lambda _, work=threaded: work(*large), 1)
        for length in itertools.islice(lengths, plans.CACHED + 2 * rounds):
            ax.jit(soak_work.cubes)(long[:length])
        gc.collect()
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        return {
            "blocks": sys.getallocatedblocks(),
            "files": len(os.listdir("/proc/self/fd")),
            "threads": len(os.listdir("/proc/self/task")),
            "pages": int(Path("/proc/self/statm").read_text().split()[1]),
        } | {f"references to {k}": sys.getrefcount(value) for k, value in enumerate(watched)}

    before, after = held_after(len(WORK)), held_after(60 * rounds)
    growth = {name: after[name] - before[name] for name in before}
    # Free lists fill, a thread may be slow to go, and malloc keeps pages. A leak has no limit.
    limits = {"blocks": 500, "files": 0, "threads": 4, "pages": 16_000}
    assert all(growth[name] <= limits.get(name, 30) for name in growth), growth
    assert all(growth[name] >= -30 for name in growth if "references" in name), growth


def small_stacks(rounds):
    """The pool's workers get the size that `threading` was given, too."""

    def normalised(np, x):
        parts = [np.exp(x * (k / 8)) for k in range(1, 9)]
        total = sum(parts).sum(1, keepdims=True)
        return sum(part / (total + k) for k, part in enumerate(parts))

    def work_on_long_rows(_):
        x, plain = operands((8, 16384))
        check(ax.jit(normalised)(ax, x), normalised(numpy, plain))
        for work in WORK * rounds:
            work(x, plain)

    os.environ["ARRAYX_JIT"] = "compile"
    threading.stack_size(256 * 1024)
    in_threads(work_on_long_rows, 1)


def fail(arguments):
    threading.__excepthook__(arguments)
    os._exit(1)


if __name__ == "__main__":
    faulthandler.enable()
    threading.excepthook = fail
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    cpu.set_thread_count(3)
    globals()[sys.argv[1]](int(sys.argv[2]))
    print("survived")
