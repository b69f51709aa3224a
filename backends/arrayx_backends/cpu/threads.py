"""How many threads large operations use."""

import contextlib
import math
import operator
import os
import warnings
from collections.abc import Iterator

from . import _kernels

thread_count = _kernels.thread_count


def set_thread_count(threads: int) -> None:
    if operator.index(threads) < 1:
        raise ValueError(f"the number of threads must be at least 1, not {threads}")
    _kernels.set_thread_count(min(threads, 1 << 16))


def _words_in(path: str) -> list[str]:
    with contextlib.suppress(OSError), open(path, errors="replace") as file:
        return file.read().split()
    return []


def cpu_quotas(root: str = "") -> Iterator[float]:
    """How many processors' worth of time each control group around this process allows.

    A container with a quota still sees every core, and threads beyond it would be throttled.
    """
    for entry in _words_in(f"{root}/proc/self/cgroup"):
        controllers, _, path = entry.partition(":")[2].partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        parts = path.split("/")
        for depth in range(1, len(parts) + 1):
            group = "/".join(parts[:depth])
            if controllers:  # version 1 of control groups
                files = [f"/cpu{group}/cpu.cfs_{name}_us" for name in ("quota", "period")]
            else:
                files = [f"{group}/cpu.max"]
            words = [word for file in files for word in _words_in(f"{root}/sys/fs/cgroup{file}")]
            if len(words) == 2 and all(word.isdecimal() and int(word) for word in words):
                yield int(words[0]) / int(words[1])


def default_thread_count() -> int:
    """What the environment asks for, but no more than the processors and time that we may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    usable = math.ceil(min([cores or 1, *cpu_quotas()]))
    for name in ("ARRAYX_NUM_THREADS", "OMP_NUM_THREADS"):
        # OpenMP allows a list, with one count for each level of nesting.
        text = os.environ.get(name, "").partition(",")[0].strip()
        if text.isascii() and text.isdigit() and int(text) > 0:
            return min(int(text), usable)
        if text:
            warnings.warn(f"ignoring {name}={text!r}: not a positive integer", RuntimeWarning, 2)
    return usable


def start() -> None:
    set_thread_count(default_thread_count())
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_kernels.forget_workers)
