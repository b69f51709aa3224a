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

from arrayx_signatures.core.devices import BackendUnavailableError

from .group import MPIGroup, departures, unfreed


def start() -> tuple[MPIGroup, int | None]:
    """The world, and the number of cores that are this rank's if it shares its host."""
    comm = MPI.COMM_WORLD.Dup()  # so that the user's own messages never meet ours
    if comm.Get_size() > 1:
        _abort_on_uncaught_exceptions()
    else:
        _require_launched_alone()
    share, neighbours = _share_of_cores(comm)
    # Ranks must agree on this, since blocking and nonblocking collectives do not match.
    is_crowded = comm.allreduce(share < 1 and hasattr(os, "sched_yield"), MPI.LOR)
    world = MPIGroup(comm, is_crowded)
    atexit.register(_finish, world, os.getpid())
    return world, max(int(share), 1) if neighbours else None


def _require_launched_alone() -> None:
    """Under another library's launcher, each rank would compute alone and never know."""
    for name in ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE"):
        if (ranks := os.environ.get(name, "1")) != "1":
            raise BackendUnavailableError(
                f"the launcher started {ranks} ranks, but MPI sees only this one; use the mpiexec "
                f"of {MPI.get_vendor()[0]}, which is the library that mpi4py has loaded"
            )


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
            _announce_failure()
            show(*exception)
        finally:
            _abort()

    sys.excepthook = show_and_abort


def _announce_failure() -> None:
    print(f"arrayx: rank {MPI.COMM_WORLD.Get_rank()} failed", file=sys.stderr)


def _abort() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    time.sleep(0.2)  # the launcher drops output that it has not yet passed on
    MPI.COMM_WORLD.Abort(1)


def _has_failed() -> bool:
    """Whether an exception left the outermost frame. Test runners also store those they catch."""
    traceback = getattr(sys, "last_traceback", None)
    return traceback is not None and traceback.tb_frame.f_back is None


def _finish(world: MPIGroup, process: int) -> None:
    if os.getpid() != process or MPI.Is_finalized():
        return
    if world.size > 1 and _has_failed():  # the program has replaced our excepthook
        _announce_failure()
        _abort()
    try:
        for group in unfreed:
            group.announce_leaving()
        for wait in departures:
            wait()
        for group in unfreed:
            group.drain()
    except Exception:
        sys.excepthook(*sys.exc_info())
