"""Copies, casts and fills, and which of them may cross devices."""

import numpy
from cupy_control import events

from cupy._api import public
from cupy._array import SCALARS, anywhere, deliver, fresh, launched, local, ndarray, pointer
from cupy._casts import cast, supported
from cupy._devices import Device, getDevice


def has_order(a, order):
    flags = a.flags
    orders = {"K": True, "A": flags.forc, "C": flags.c_contiguous, "F": flags.f_contiguous}
    if order.upper() not in orders:
        raise ValueError(f"order not understood: {order}")
    return orders[order.upper()]


def astype(self, dtype, order="K", casting=None, subok=None, copy=True):
    if casting is not None or subok is not None:
        raise TypeError("casting and subok are not supported yet")
    dtype, order = supported(dtype), order or "K"
    if not copy and anywhere(self).dtype == dtype and has_order(self._a, order):
        return self
    result = numpy.empty_like(local(self), dtype, order)
    result[...] = cast(self._a, dtype, warn=True)
    return launched(result, "K")


@public()
def copy(a, order="K"):
    """The copy is made on the current device, wherever `a` is."""
    source = anywhere(a)
    if a._mem.device_id == getDevice():
        return launched(source, order)
    if source.size and order == "K" and not source.flags.forc:
        raise NotImplementedError("CuPy cannot copy non-contiguous array between devices.")
    events["device_copies"] += source.size > 0
    a._mem.history.note(writes=False)
    return fresh(source, order)


def fill(self, value):
    target = local(self)
    if isinstance(value, ndarray):
        value = cast(local(value), target.dtype, warn=True)
        events["waits"] += 1  # the value is compared with zero on the host
    else:
        value = numpy.asarray(value, target.dtype)
    if value.shape:
        raise ValueError("non-scalar array cannot be used for fill")
    # Zero is written by memset, which loses the sign of -0.0.
    target[...] = 0 if value == 0 and target.flags.c_contiguous else value
    events["launches"] += target.size > 0


def without_leading_ones(a, ndim):
    while a.ndim > ndim and a.shape[0] == 1:
        a = a[0, ...]
    return a


def assign(target, source):
    """Slice assignment from a device array."""
    to, values = target._a, without_leading_ones(source._a, target._a.ndim)
    alike = (to.shape, to.strides, to.dtype) == (values.shape, values.strides, values.dtype)
    if alike and to.flags.c_contiguous:
        pointer(target)._receive(pointer(source), to.nbytes)
    else:
        local(source)
        deliver(numpy.broadcast_to(values, to.shape), target)


@public()
def copyto(dst, src, casting="same_kind", where=None):
    to = anywhere(dst)
    if type(src) in SCALARS:
        numpy.copyto(numpy.empty((), to.dtype), src, casting)
        values = numpy.asarray(src)
    else:
        values = numpy.asarray(src) if isinstance(src, numpy.generic) else anywhere(src)
        if not numpy.can_cast(values.dtype, to.dtype, casting):
            raise TypeError(f"Cannot cast {values.dtype} to {to.dtype} in {casting} casting mode")
    spread = numpy.broadcast_to(without_leading_ones(values, to.ndim), to.shape)
    if where is not None:
        mask = local(where) if not isinstance(where, bool) else numpy.bool_(where)
        if mask.dtype != bool:
            raise TypeError(f"Cannot cast a mask of {mask.dtype} to bool")
        if isinstance(src, ndarray):
            local(src)
        mask = numpy.broadcast_to(mask, to.shape)
        deliver(numpy.where(mask, cast(spread, to.dtype, warn=True), to), dst)
    elif not to.size:
        return
    elif not isinstance(src, ndarray):
        deliver(spread, dst)
    elif (to.dtype, to.size) == (values.dtype, values.size) and any(
        has_order(to, order) and has_order(values, order) for order in "CF"
    ):
        pointer(dst)._receive(pointer(src), to.nbytes)
    else:
        events["device_copies"] += src._mem.device_id != dst._mem.device_id
        with Device(dst._mem.device_id):
            deliver(spread, dst)
