"""`RawKernel`: CUDA source, compiled for the host with `threads.h` and run by `threads.cpp`."""

import ctypes
import functools
import hashlib
import itertools
import math
import os
import subprocess
import tempfile
from pathlib import Path

import numpy
from cupy_control import Launch, events, settings, watchers

from cupy._api import public_class
from cupy._array import ndarray
from cupy._devices import CUDARuntimeError, getDevice
from cupy._memory import MemoryPointer

HERE = Path(__file__).resolve().parent
CACHE = HERE.parents[5] / "build" / "cuda-simulator"
FLAGS = "-std=c++17 -pipe -shared -fPIC -fno-exceptions -fno-strict-aliasing -ffp-contract=off"


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _library(code, flags):
    path = CACHE / f"{_digest(FLAGS + flags + code)}.so"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            built = Path(folder, path.name)
            command = ["c++", *FLAGS.split(), *flags.split(), "-x", "c++", "-", "-o", built]
            subprocess.run(command, input=code, text=True, check=True)
            built.replace(path)  # so that no other process sees a part of it
    return str(path)


@functools.cache
def _runtime():
    path = _library(
        (HERE / "threads.cpp").read_text(), "-O2 -U_FORTIFY_SOURCE -fcf-protection=none"
    )
    return ctypes.PyDLL(path, ctypes.RTLD_GLOBAL)  # keeps the GIL, as its state is global


@functools.cache
def _compiled(code, name):
    """One thread's function, and the sizes of its parameters."""
    _runtime()
    code = f"{(HERE / 'threads.h').read_text()}\n{code}\nLAUNCHER({name})"
    # -O1 may copy a barrier, and threads at two copies would seem to have diverged.
    library = ctypes.PyDLL(_library(code, "-Og -nostdlib -fno-stack-protector"))
    library.parameter_sizes.restype = ctypes.POINTER(ctypes.c_int)
    return library.run_thread, list(itertools.takewhile(bool, library.parameter_sizes()))


def _by_value(argument, ranges):
    """Its bytes. If it is a pointer, its allocation is added to `ranges`."""
    if isinstance(argument, ndarray):
        argument = argument.data
    if isinstance(argument, MemoryPointer):
        if argument.device_id != getDevice():
            raise CUDARuntimeError(700)
        contents = argument.mem._bytes
        start = contents.ctypes.data
        ranges += start, start + contents.size
        return numpy.uintp(start + argument.ptr - argument.mem.ptr).tobytes()
    if isinstance(argument, numpy.generic | numpy.ndarray) and argument.size == 1:
        return argument.tobytes()
    raise TypeError(f"Unsupported type {type(argument)}")


@public_class("cupy")
class RawKernel:
    def __init__(self, code, name, options=()):
        self._code, self._name = code, name
        if folder := os.environ.get("CUPY_SIM_SOURCES"):
            Path(folder, f"{_digest(code)}.{os.getpid()}.cu").write_text(code)

    def __call__(self, grid, block, args):
        ranges = []
        values = [_by_value(argument, ranges) for argument in args]
        grid, block = (*grid, 1, 1)[:3], (*block, 1, 1)[:3]
        blocks, threads, sizes = math.prod(grid), math.prod(block), list(map(len, values))
        fits = grid[0] < 1 << 31 and max(grid[1:]) < 1 << 16 and threads <= 1024 and block[2] <= 64
        if not (fits and min(*grid, *block) > 0 and sum(sizes) <= 4096):
            raise CUDARuntimeError(1)
        events["launches"] += 1
        for seen in watchers:
            seen.append(Launch(self._name, blocks, threads, self._code))
        if settings["dry_run"]:
            return
        thread, wanted = _compiled(self._code, self._name)
        if sizes != wanted:
            raise CUDARuntimeError(1)
        if status := _runtime().launch(
            thread,
            (ctypes.c_uint * 6)(*grid, *block),
            (ctypes.c_char_p * len(values))(*values),
            (ctypes.c_size_t * (len(ranges) + 2))(*ranges),
        ):
            raise CUDARuntimeError(status)
