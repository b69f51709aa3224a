"""The start and the end of a job."""

from __future__ import annotations

import atexit
import collections
import contextlib
import os
import sys
import time
from fractions import Fraction
from typing import Any

from mpi4py import MPI

from .group import MPIGroup, unfreed


def start() -> tuple[MPIGroup, int | None]:
    """The world, and the number of cores that are this rank's if it shares its host."""
    comm = MPI.COMM_WORLD.Dup()  # so that the user's own messages never meet ours
    if comm.Get_size() > 1:
        _abort_on_uncaught_exceptions()
    share, neighbours = _share_of_cores(comm)
    # Ranks must agree on this, since blocking and nonblocking collectives do not match.
    is_crowded = comm.allreduce(share < 1 and hasattr(os, "sched_yield"), MPI.LOR)
    world = MPIGroup(comm, is_crowded)
    atexit.register(_finish, world, os.getpid())
    return world, max(int(share), 1) if neighbours else None


def _share_of_cores(comm: Any) -> tuple[Fraction, int]:
    """Each core is divided among the ranks that may run on it, so pinned ranks keep theirs."""
    has_affinity = hasattr(os, "sched_getaffinity")
    own = os.sched_getaffinity(0) if has_affinity else set(range(os.cpu_count() or 1))
    host = comm.Split_type(MPI.COMM_TYPE_SHARED)
    masks = host.allgather(own)
    host.Free()
    users = collections.Counter(core for mask in masks for core in mask)
    return sum((Fraction(1, users[core]) for core in own), Fraction()), len(masks) - 1


def _abort_on_uncaught_exceptions() -> None:
    show, process = sys.excepthook, os.getpid()

    def show_and_abort(*exception: Any) -> None:
        if os.getpid() != process:  # a forked child is not a rank
            show(*exception)
            return
        try:
            print(f"arrayx: rank {MPI.COMM_WORLD.Get_rank()} failed", file=sys.stderr)
            show(*exception)
        finally:
            for stream in (sys.stdout, sys.stderr):
                with contextlib.suppress(Exception):
                    stream.flush()
            time.sleep(0.2)  # the launcher drops output that it has not yet passed on
            MPI.COMM_WORLD.Abort(1)

    sys.excepthook = show_and_abort


def _finish(world: MPIGroup, process: int) -> None:
    if os.getpid() != process or MPI.Is_finalized():
        return
    try:
        if world in unfreed:
            world.check_step("the end of the program")
        for group in unfreed:
            group.drain()
    except Exception:
        sys.excepthook(*sys.exc_info())
