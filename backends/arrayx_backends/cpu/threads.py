"""How many threads large operations use."""

import operator
import os
import warnings

from . import _kernels

thread_count = _kernels.thread_count


def set_thread_count(threads: int) -> None:
    if operator.index(threads) < 1:
        raise ValueError(f"the number of threads must be at least 1, not {threads}")
    _kernels.set_thread_count(min(threads, 1 << 16))


def default_thread_count() -> int:
    """What the environment asks for, but no more than the processors that we may run on."""
    usable = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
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
