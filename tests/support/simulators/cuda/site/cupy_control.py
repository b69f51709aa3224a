"""What a test can ask of the stand-in CuPy. Importing this does not import `cupy`."""

import atexit
import contextlib
import json
import os
from typing import NamedTuple

_EVENTS = "launches uploads upload_bytes downloads download_bytes device_copies waits".split()
_EVENTS += ["races", "allocations"]

# The stand-in writes to these.
events = dict.fromkeys(_EVENTS, 0)
live = {"live_bytes": 0, "live_allocations": 0}
settings = {"dry_run": False, "device_bytes": None, "nvrtc": (13, 0), "cusolver": 12000}
contexts = set()  # the devices that have one
used = set()
watchers = []


class Launch(NamedTuple):
    name: str
    blocks: int
    threads: int
    source: str


@contextlib.contextmanager
def raw_launches(dry_run=False):
    """A list of the launches of `RawKernel`s.

    In a dry run they do nothing, and new memory is left untouched, so that arrays may be huge.
    """
    watchers.append([])
    settings["dry_run"] = dry_run
    try:
        yield watchers[-1]
    finally:
        watchers.pop()
        settings["dry_run"] = False


def counters():
    """Events since `reset`, and the memory now held on all devices, in 512-byte units.

    A function counts as one launch, however many kernels the real one runs.
    """
    return events | live


def reset():
    """Zeroes the events. Live memory, the limit and the names used stay."""
    events.update(dict.fromkeys(_EVENTS, 0))


def set_memory_limit(nbytes):
    """Sets the size of each device's memory; None restores the default."""
    settings["device_bytes"] = nbytes


def names_used():
    """Pairs of a qualified name and the sorted keywords of a call; none for a mere fetch."""
    return set(used)


@atexit.register
def _write_usage():
    path = os.environ.get("CUPY_SIM_USAGE")
    if path and used:
        lines = [json.dumps({"name": n, "keywords": list(k)}) + "\n" for n, k in sorted(used)]
        # One unbuffered write, so that processes sharing the file do not interleave.
        with open(path, "ab", buffering=0) as file:
            file.write("".join(lines).encode())
