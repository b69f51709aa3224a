"""DLPack. A device capsule is a Python object that only this `from_dlpack` can open."""

from cupy._api import public
from cupy._array import download, view_of

_CPU, _CUDA = 1, 2


class _Capsule:
    def __init__(self, array):
        self._array = array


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
    return _Capsule(self)


@public()
def from_dlpack(array, *, device=None, copy=None):
    if device is not None:
        raise NotImplementedError("from_dlpack() does not support device yet.")
    if array.__dlpack_device__()[0] != _CUDA:
        raise TypeError("CuPy can import only CUDA memory through DLPack.")
    capsule = array.__dlpack__(stream=1, max_version=(1, 0), copy=copy)
    if not isinstance(capsule, _Capsule) or capsule._array is None:
        raise ValueError("not a DLPack capsule, or one that was already consumed")
    x, capsule._array = capsule._array, None
    return view_of(x, x._a.view())
