"""DLPack. A capsule has the real name and header, but only this `from_dlpack` can open it."""

import ctypes

from cupy._api import public
from cupy._array import download, view_of
from cupy._devices import Device
from cupy._streams import get_current_stream, timeline_of

_CPU, _CUDA = 1, 2
_NAME = b"dltensor_versioned"
_Destructor = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, _Destructor)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_exported = {}  # by the address of a capsule: its array and header
_forget = _Destructor(lambda address, exported=_exported: exported.pop(address, None) and None)


def device_of(self):
    return _CUDA, self._mem.device_id


def export(self, *, stream=None, max_version=None, dl_device=None, copy=None):
    if dl_device == (_CPU, 0):
        if copy is False:
            raise ValueError("GPU memory cannot be exported to CPU without copy.")
        return download(self).__dlpack__(max_version=max_version)
    if dl_device not in (None, device_of(self)):
        raise BufferError("unsupported device requested.")
    if copy is True:
        raise BufferError("copy=True only supported for copy to CPU.")
    if stream is not None and (not isinstance(stream, int) or stream < -1 or stream == 0):
        raise ValueError(f"{stream} is not a valid stream for DLPack on CUDA")
    if stream != -1:  # the consumer waits for the current device's stream, wherever the array is
        timeline_of(stream).follow(dict(get_current_stream()._timeline.seen))
    header = (ctypes.c_uint64 * 4)(1)  # the version, the manager, the deleter and the flags
    capsule = _new_capsule(header, _NAME, _forget)
    _exported[id(capsule)] = self, header
    return capsule


@public()
def from_dlpack(array, *, device=None, copy=None):
    if device is not None:
        raise NotImplementedError("from_dlpack() does not support device yet.")
    kind, number = array.__dlpack_device__()
    if kind != _CUDA:
        raise TypeError("CuPy can import only CUDA memory through DLPack.")
    with Device(number):
        stream = get_current_stream().ptr or 1
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0), copy=copy)
    if id(capsule) not in _exported:
        raise ValueError("not a DLPack capsule, or one that was already consumed")
    x, _ = _exported.pop(id(capsule))
    return view_of(x, x._a.view())
