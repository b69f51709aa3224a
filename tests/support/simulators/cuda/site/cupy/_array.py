"""The array: a NumPy view, `_a`, of the bytes of an allocation, `_mem`."""

import math
import operator

import numpy
from cupy_control import events
from numpy.lib.stride_tricks import as_strided

from cupy._api import public_class
from cupy._casts import cast, supported
from cupy._devices import CUDARuntimeError, Device, getDevice
from cupy._memory import MemoryPointer, PooledMemory, count_transfer
from cupy._streams import get_current_stream

SCALARS = (bool, int, float, complex)


def _address(a):
    return a.__array_interface__["data"][0]


def extent(shape, strides, itemsize):
    """The lowest byte reached and the one past the highest, from the first element."""
    reach = [(n - 1) * s for n, s in zip(shape, strides, strict=True)]
    return sum(r for r in reach if r < 0), sum(r for r in reach if r > 0) + itemsize


class Flags:
    def __init__(self, a, owndata):
        self.c_contiguous, self.f_contiguous = a.flags.c_contiguous, a.flags.f_contiguous
        self.owndata = owndata

    def __getitem__(self, name):
        return vars(self)[name.lower()]


@public_class("cupy")
class ndarray:
    """Operators and computing methods are added by `_methods`."""

    __slots__ = ("__weakref__", "_a", "_base", "_mem")
    __hash__ = None
    __array_priority__ = 100

    def __init__(self, shape, dtype=float, memptr=None, strides=None, order="C"):
        shape = tuple(map(operator.index, shape if numpy.iterable(shape) else (shape,)))
        dtype, order = supported(dtype), (order or "C").upper()
        if min(shape, default=0) < 0:
            raise ValueError("Negative dimensions are not allowed")
        if order not in ("C", "F"):
            raise ValueError(f"order not understood. order={order}")
        nbytes = math.prod(shape) * dtype.itemsize
        low, high = (0, nbytes) if strides is None else extent(shape, strides, dtype.itemsize)
        if memptr is None:
            if nbytes and (low < 0 or high > nbytes):
                raise ValueError("strides without memptr must stay within a contiguous array")
            self._mem, offset = PooledMemory(nbytes), 0
        elif isinstance(memptr, MemoryPointer):
            self._mem, offset = memptr.mem, memptr.ptr - memptr.mem.ptr
        else:
            raise TypeError(f"Cannot convert {type(memptr).__name__} to MemoryPointer")
        self._base = None
        if not nbytes:
            self._a = numpy.empty(shape, dtype, order)
            return
        # The real constructor checks neither of these; the first kernel would fault.
        if offset + low < 0 or offset + high > len(self._mem._bytes):
            raise CUDARuntimeError(700)
        self._a = numpy.ndarray(shape, dtype, self._mem._bytes, offset, strides, order)
        _check_alignment(self._a, self._mem.ptr + offset)

    shape = property(lambda self: self._a.shape)
    strides = property(lambda self: self._a.strides)
    dtype = property(lambda self: self._a.dtype)
    ndim = property(lambda self: self._a.ndim)
    size = property(lambda self: self._a.size)
    itemsize = property(lambda self: self._a.itemsize)
    nbytes = property(lambda self: self._a.nbytes)
    base = property(lambda self: self._base)
    flags = property(lambda self: Flags(self._a, self._base is None))
    device = property(lambda self: Device(self._mem.device_id))
    data = property(lambda self: pointer(self))
    T = property(lambda self: view_of(self, self._a.T))
    mT = property(lambda self: view_of(self, self._a.mT))

    @property
    def real(self):
        return view_of(self, self._a.real) if self._a.dtype.kind == "c" else self

    @real.setter
    def real(self, value):
        self.real[...] = value

    @property
    def imag(self):
        if self._a.dtype.kind == "c":
            return view_of(self, self._a.imag)
        return launched(numpy.zeros_like(self._a))

    @imag.setter
    def imag(self, value):
        if self._a.dtype.kind != "c":
            raise TypeError("cupy.ndarray does not have imaginary part to set")
        self.imag[...] = value

    @property
    def __cuda_array_interface__(self):
        a = self._a
        return {
            "shape": a.shape,
            "typestr": a.dtype.str,
            "descr": a.dtype.descr,
            "stream": get_current_stream().ptr or 1,
            "version": 3,
            "strides": None if a.flags.c_contiguous else a.strides,
            "data": (pointer(self).ptr if a.size else 0, False),
        }

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Use `.get()`.")

    def __len__(self):
        return len(self._a)

    def __iter__(self):
        return (self[i] for i in range(len(self._a)))

    def __repr__(self):
        return repr(download(self))

    def get(self, stream=None, order="C", out=None, blocking=True):
        if out is None:
            if order.upper() not in ("C", "F", "A"):
                raise ValueError(f"unsupported order: {order}")
            return download(self, order, blocking)
        _check_host_twin(self, out)
        if not out.flags.forc:
            raise RuntimeError("`out` must be contiguous")
        out[...] = download(self, "C" if out.flags.c_contiguous else "F", blocking)
        return out

    def set(self, arr, stream=None):
        _check_host_twin(self, arr)
        if not self._a.flags.forc:
            raise RuntimeError("Cannot set to non-contiguous array")
        arr = numpy.asarray(arr, order="C" if self._a.flags.c_contiguous else "F")
        pointer(self).copy_from_host_async(arr.ctypes.data, arr.nbytes, stream)

    def item(self):
        return download(self).item()

    def tolist(self):
        return download(self).tolist()

    def view(self, dtype=None):
        view = view_of(self, self._a.view(self._a.dtype if dtype is None else supported(dtype)))
        if dtype is not None and view._a.size:
            _check_alignment(view._a, pointer(view).ptr)
        return view


def _check_alignment(a, address):
    # Complex numbers are loaded whole, so they need twice the alignment that NumPy asks for.
    steps = (s for n, s in zip(a.shape, a.strides, strict=True) if n > 1)
    if math.gcd(address, *steps) % a.itemsize:
        raise CUDARuntimeError(716)


def _check_host_twin(x, host):
    if not isinstance(host, numpy.ndarray) or host.dtype != x._a.dtype:
        raise TypeError(f"expected a numpy.ndarray of {x._a.dtype}")
    if host.shape != x._a.shape:
        raise ValueError(f"Shape mismatch: {x._a.shape} and {host.shape}")


def pointer(x):
    return MemoryPointer(x._mem, _address(x._a) - _address(x._mem._bytes) if x._a.size else 0)


def view_of(x, a):
    view = object.__new__(ndarray)
    if not a.flags.writeable:  # CuPy has no read-only arrays, not even broadcast ones
        if a.size:
            offset = _address(a) - _address(x._mem._bytes)
            a = numpy.ndarray(a.shape, a.dtype, x._mem._bytes, offset, a.strides)
        else:
            a = as_strided(numpy.empty(0, a.dtype), a.shape, a.strides)
    view._a, view._mem, view._base = a, x._mem, x if x._base is None else x._base
    return view


def fresh(values, order="C"):
    """A new array on the current device, holding a copy of `values`."""
    x = object.__new__(ndarray)
    x._a, x._base = numpy.array(values, order=order), None
    supported(x._a.dtype)
    x._mem = PooledMemory(x._a.nbytes, x._a.ravel("K").view("B"))
    x._mem.history.note(writes=True)
    return x


def launched(values, order="C"):
    """`fresh`, as the result of a kernel."""
    x = fresh(values, order)
    events["launches"] += x._a.size > 0
    return x


def deliver(values, out):
    """A kernel's result, in `out` if there is one."""
    if out is None:
        return launched(values)
    target = local(out)
    if target.shape != numpy.shape(values):
        raise ValueError("Out shape is mismatched")
    out._mem.history.note(writes=True)
    target[...] = cast(values, target.dtype, warn=True)
    events["launches"] += target.size > 0
    return out


def anywhere(x):
    """The elements of a device array, for work that needs no kernel."""
    if not isinstance(x, ndarray):
        raise TypeError(f"Unsupported type {type(x)}")
    return x._a


def local(x):
    """The elements of a device array, for a kernel on the current device."""
    a = anywhere(x)
    if x._mem.device_id != getDevice():
        raise ValueError(
            f"The array is on device {x._mem.device_id}, but the current device is "
            f"{getDevice()}. Peer access is unavailable between these devices."
        )
    x._mem.history.note(writes=False)
    return a


def download(x, order="C", blocking=True):
    a = x._a
    if a.size:
        contiguous = {"C": a.flags.c_contiguous, "F": a.flags.f_contiguous, "A": a.flags.forc}
        events["launches"] += not contiguous[order.upper()]
        count_transfer("download", a.nbytes)
        stream = get_current_stream()
        with Device(x._mem.device_id):
            x._mem.history.note(writes=False, stream=stream)
            if blocking:
                stream.synchronize()
    return a.copy(order)


def upload(host, order="C"):
    x = fresh(host, order)
    if x._a.size:
        count_transfer("upload", x._a.nbytes)
    return x
