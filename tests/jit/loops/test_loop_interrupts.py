"""Signals and other threads reach a loop while it runs as machine code."""

import signal
import threading
import types

import pytest

import arrayx as ax
import arrayx as np
from arrayx._jit.loops.reports import counts
from loop_checks import machine_code, soon_after_compiling

AGES = 20_000_000_000  # under a minute, so that a deaf loop fails its test and does not hang it


def flat(state):
    n, x = 0, 0.3
    try:
        while n < AGES:
            n, x = n + 1, 3.9 * x * (1 - x)
            state.n = state.a[0] = n
    except KeyboardInterrupt:
        return n, x


def nested(state):
    n, x = 0, 0.3
    try:
        for _ in range(2):
            for _ in range(AGES // 2):
                n, x = n + 1, 3.9 * x * (1 - x)
                state.n = state.a[0] = n
    except KeyboardInterrupt:
        return n, x


def spin(state):
    while state.n < AGES:
        state.n, state.x = state.n + 1, 3.9 * state.x * (1 - state.x)
        state.a[0] = state.n


def in_a_helper(state):
    try:
        for _ in range(2):
            spin(state)
    except KeyboardInterrupt:
        return state.n, state.x


@pytest.mark.parametrize("function", [flat, nested, in_a_helper])
def test_ctrl_c_stops_a_loop_and_its_variables_are_written_back(function):
    state = types.SimpleNamespace(n=0, x=0.3, a=np.zeros(1, int))
    with machine_code(None), soon_after_compiling(lambda: signal.raise_signal(signal.SIGINT)):
        n, x = ax.jit(function)(state)
    assert 0 < n < AGES and 0 < x < 1
    assert n - 1 <= state.a[0] <= state.n <= n


class Worker:
    def __init__(self):
        self.stop, self.n, self.x, self.flags = False, 0, 0.3, np.zeros(1, bool)

    def until_the_attribute(self):
        while not self.stop and self.n < AGES:
            self.n, self.x = self.n + 1, 3.9 * self.x * (1 - self.x)

    def until_the_element(self):
        while not self.flags[0] and self.n < AGES:
            self.n, self.x = self.n + 1, 3.9 * self.x * (1 - self.x)

    def until_the_attribute_in_an_inner_loop(self):
        for _ in range(2):
            while not self.stop and self.n < AGES:
                self.n, self.x = self.n + 1, 3.9 * self.x * (1 - self.x)

    def clearing_the_attribute(self):
        while not self.stop and self.n < AGES:
            self.n, self.x = self.n + 1, 3.9 * self.x * (1 - self.x)
            if self.x > 2:  # never, so the handler's value must not be overwritten
                self.stop = False

    def end(self):
        self.stop = self.flags[0] = True


@pytest.mark.parametrize(
    "name", ["until_the_element", "until_the_attribute_in_an_inner_loop", "clearing_the_attribute"]
)
def test_a_flag_set_by_a_signal_handler(name):
    worker = Worker()
    with machine_code(None), soon_after_compiling(worker.end):
        ax.jit(getattr(worker, name))()
    assert 0 < worker.n < AGES


def test_a_flag_ends_a_function_that_is_compiled_whole():
    def run(worker):
        while not worker.stop and worker.n < AGES:
            worker.n, worker.x = worker.n + 1, 3.9 * worker.x * (1 - worker.x)

    workers = Worker(), Worker(), Worker()
    workers[0].n = workers[1].n = AGES - 5
    with machine_code(None):
        ax.jit(run)(workers[0])
        ax.jit(run)(workers[1])
        with soon_after_compiling(workers[2].end):
            ax.jit(run)(workers[2])
    assert 0 < workers[2].n < AGES


def test_a_flag_set_by_another_thread():
    worker, before = Worker(), counts["entries"]
    thread = threading.Thread(target=ax.jit(worker.until_the_attribute))
    with machine_code(None):
        thread.start()
        while thread.is_alive() and counts["entries"] == before:
            thread.join(0.005)
        worker.end()
        thread.join()
    assert 0 < worker.n < AGES


def test_a_range_that_passes_the_largest_int64_comes_to_an_end():
    def f():
        total = 0
        for i in range(2**63 - 3, 2**63 + 2):
            total ^= i
        return total

    def give_up():
        if counts["entries"] > before + 100:
            pytest.fail("compiled code is entered again and again")

    before = counts["entries"]
    with machine_code(None), soon_after_compiling(give_up):
        assert ax.jit(f)() == f()


def test_threads_run_one_loop_at_once():
    def f(k, a):
        for i in range(3_000_000):
            a = a * 0 + k
            if i == 2_999_000 + k:
                return i, a[1]

    results = {}

    def work(k):
        results[k] = ax.jit(f)(k, np.zeros(2))

    workers = [threading.Thread(target=work, args=(k,)) for k in (20, 30, 40)]
    with machine_code(None):
        for thread in workers:
            thread.start()
        for thread in workers:
            thread.join()
    assert results == {k: (2_999_000 + k, k) for k in (20, 30, 40)}
