"""The transport between ranks: MPI, through mpi4py."""

from __future__ import annotations

import functools
import importlib
import os

from arrayx_signatures.core.communication import Group
from arrayx_signatures.core.devices import BackendUnavailableError

from .lone import LoneGroup

# An MPI library finds its launcher by one of these. Without any, it would be a world of one too.
_LAUNCHED = "PMI_RANK PMI_FD PMI_PORT PMIX_RANK OMPI_COMM_WORLD_RANK PALS_RANKID".split()

_MISSING = (
    'arrayx.distributed needs mpi4py and an MPI library: pip install "arrayx[mpi]", and '
    "pip install mpich if the system has no MPI"
)


@functools.cache
def load() -> tuple[Group, int | None]:
    """Every rank of the job, and this rank's share of its host's cores if it has neighbours."""
    if os.environ.keys().isdisjoint(_LAUNCHED):
        return LoneGroup(), None
    try:
        importlib.import_module("mpi4py.MPI")
    except (ImportError, RuntimeError) as error:  # the latter if it finds no library
        raise BackendUnavailableError(f"{_MISSING} ({error})") from error
    from . import job

    return job.start()
