"""Making arrays, and moving them to and from the host."""

import math

import numpy

from cupy._api import public
from cupy._array import anywhere, download, extent, launched, local, ndarray, upload, view_of
from cupy._casts import supported
from cupy._copies import astype, copyto, fill, has_order
from cupy._copies import copy as copy_here
from cupy._devices import getDevice
from cupy._memory import MemoryPointer, UnownedMemory


def _from_interface(owner):
    facts = owner.__cuda_array_interface__
    shape, dtype, strides = facts["shape"], numpy.dtype(facts["typestr"]), facts.get("strides")
    low, high = 0, math.prod(shape) * dtype.itemsize
    if high and strides is not None:
        low, high = extent(shape, strides, dtype.itemsize)
    memory = UnownedMemory(facts["data"][0] + low, high - low, owner)
    return ndarray(shape, dtype, MemoryPointer(memory, -low), strides)


def _on_device(nested):
    if isinstance(nested, list | tuple):
        return bool(nested) and all(map(_on_device, nested))
    return isinstance(nested, ndarray)


def _unwrapped(nested):
    return local(nested) if isinstance(nested, ndarray) else list(map(_unwrapped, nested))


@public()
def array(obj, dtype=None, copy=True, order="K", subok=False, ndmin=0, *, blocking=False):
    if subok:
        raise NotImplementedError
    order, device = order or "K", getDevice()
    if not isinstance(obj, ndarray):
        if hasattr(obj, "__cuda_array_interface__"):
            obj = _from_interface(obj)
        elif copy is False:
            raise ValueError("Unable to avoid copy while creating an array as requested.")
        elif _on_device(obj):
            obj, copy = launched(_unwrapped(obj)), None
        else:
            # The cast is done on the host, and so is NumPy's.
            host = numpy.array(obj, dtype, order=order, ndmin=ndmin, copy=None)
            host = host.astype(host.dtype.newbyteorder("="), copy=False)
            return upload(host, "F" if host.flags.fnc and order != "C" else "C")
    dtype = obj._a.dtype if dtype is None else supported(dtype)
    if obj._mem.device_id != device:
        obj, copy = copy_here(obj, order), None
    if copy is False and not (dtype == obj._a.dtype and has_order(obj._a, order)):
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    x = astype(obj, dtype, order, copy=bool(copy))
    return view_of(x, x._a[(None,) * (ndmin - x._a.ndim)]) if ndmin > x._a.ndim else x


@public()
def asarray(a, dtype=None, order=None, *, copy=None, blocking=False):
    return array(a, dtype, copy, order)


@public()
def asnumpy(a, stream=None, order="C", out=None, *, blocking=True):
    if not isinstance(a, ndarray) and hasattr(a, "__cuda_array_interface__"):
        a = _from_interface(a)
    if not isinstance(a, ndarray):
        return numpy.asarray(a, order=order)
    return download(a, order, blocking) if out is None else a.get(stream, order, out, blocking)


@public()
def ascontiguousarray(a, dtype=None):
    x = astype(a, anywhere(a).dtype if dtype is None else dtype, "C", copy=False)
    return x if x._a.ndim else view_of(x, x._a[None])


@public()
def empty(shape, dtype=float, order="C"):
    return ndarray(shape, dtype, None, None, order)


def _filled(x, value):
    fill(x, value)
    return x


@public()
def zeros(shape, dtype=float, order="C"):
    return _filled(empty(shape, dtype, order), 0)


@public()
def ones(shape, dtype=float, order="C"):
    return _filled(empty(shape, dtype, order), 1)


@public()
def full(shape, fill_value, dtype=None, order="C"):
    if dtype is None:
        on_device = isinstance(fill_value, ndarray)
        dtype = (fill_value._a if on_device else numpy.asarray(fill_value)).dtype
    x = empty(shape, dtype, order)
    copyto(x, fill_value, "unsafe")
    return x


@public()
def empty_like(prototype, dtype=None, order="K", subok=None, shape=None):
    if subok is not None:
        raise TypeError("subok is not supported yet")
    model = numpy.empty_like(anywhere(prototype), dtype, order, shape=shape)
    return ndarray(model.shape, model.dtype, None, model.strides)


@public()
def zeros_like(a, dtype=None, order="K", subok=None, shape=None):
    return _filled(empty_like(a, dtype, order, subok, shape), 0)


@public()
def ones_like(a, dtype=None, order="K", subok=None, shape=None):
    return _filled(empty_like(a, dtype, order, subok, shape), 1)


@public()
def arange(start, stop=None, step=1, dtype=None):
    if dtype is None:
        real = any(isinstance(v, float | numpy.floating) for v in (start, stop, step))
        dtype = float if real else int
    dtype, step = supported(dtype), 1 if step is None else step
    if stop is None:
        start, stop = 0, start
    size = max(math.ceil((stop - start) / step), 0)
    if dtype.kind == "b":
        if size > 2:
            raise TypeError("arange() of booleans can have at most 2 elements")
        return upload(numpy.array([start, start - step][:size], bool))
    if not size:
        return empty(0, dtype)
    # The step is cast by itself; NumPy takes the difference of the first two elements.
    return launched(dtype.type(start) + numpy.arange(size).astype(dtype) * dtype.type(step))


@public()
def linspace(start, stop, num=50, endpoint=True, retstep=False, dtype=None, axis=0):
    ends = [v if numpy.isscalar(v) else local(v) for v in (start, stop)]
    scalars = all(map(numpy.isscalar, ends))
    if scalars and num > 1 and any(map(numpy.iscomplexobj, ends)):
        raise TypeError("linspace converts scalar ends to float")
    values, step = numpy.linspace(*ends, num, endpoint, True, dtype, 0 if scalars else axis)
    if not retstep:
        return launched(values)
    return launched(values), float(step) if scalars else launched(step)


@public()
def eye(N, M=None, k=0, dtype=float, order="C"):
    return launched(numpy.eye(N, M, k, dtype), order)


@public()
def tri(N, M=None, k=0, dtype=float):
    return launched(numpy.tri(N, M, k, dtype))
