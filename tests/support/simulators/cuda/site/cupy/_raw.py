"""`RawKernel`: CUDA source, compiled for the host with the threads of `threads.h`."""

import ctypes
import functools
import os
import subprocess
import tempfile
from pathlib import Path

import numpy
from cupy_control import events

from cupy._api import public_class
from cupy._array import ndarray
from cupy._devices import CUDARuntimeError, getDevice

HEADER = Path(__file__).with_name("threads.h")
FLAGS = "-std=c++17 -O0 -shared -fPIC -fno-exceptions -fno-strict-aliasing".split()


@functools.cache
def _compiled(code, name):
    if folder := os.environ.get("CUPY_SIM_SOURCES"):
        with tempfile.NamedTemporaryFile("w", suffix=".cu", dir=folder, delete=False) as file:
            file.write(code)
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "kernel.so")
        command = ["c++", *FLAGS, "-include", HEADER, "-x", "c++", "-", "-o", library]
        subprocess.run(command, input=f"{code}\nLAUNCHER({name})", text=True, check=True)
        return ctypes.PyDLL(str(library))  # keeps the GIL, as the header's state is global


def _by_value(argument):
    if isinstance(argument, ndarray):
        if argument._mem.device_id != getDevice():
            raise CUDARuntimeError(700)
        return numpy.array(argument._a.ctypes.data, numpy.uintp)
    if not isinstance(argument, numpy.generic):
        raise TypeError(f"Unsupported type {type(argument)}")
    return numpy.array(argument)


@public_class("cupy")
class RawKernel:
    def __init__(self, code, name, options=()):
        self._code, self._name = code, name

    def __call__(self, grid, block, args):
        (blocks,), (threads,) = grid, block
        values = list(map(_by_value, args))
        sizes = numpy.array([value.nbytes for value in values] + [0], numpy.int64)
        if not (0 < threads <= 1024 and 0 < blocks < 1 << 31 and sizes.sum() <= 4096):
            raise CUDARuntimeError(1)
        addresses = numpy.array([value.ctypes.data for value in values], numpy.uintp)
        launch = _compiled(self._code, self._name).launch
        if launch(blocks, threads, addresses.ctypes, sizes.ctypes):
            raise CUDARuntimeError(700)
        events["launches"] += 1
