"""`cupy.fft`. Only single and double precision exist."""

import numpy

from cupy._api import public
from cupy._array import launched, local, pointer
from cupy._casts import cast


def _operand(a, name):
    x = local(a)
    code = "F" if x.dtype.char in "efF" else "D"
    real_input = name.startswith("rfft") or name == "ihfft"
    return cast(x, numpy.dtype(code.lower() if real_input else code), warn=True)


def _one_axis(name):
    def transform(a, n=None, axis=-1, norm=None):
        x = _operand(a, name)
        is_copied = x is not a._a or a.base is not None or not x.flags.c_contiguous
        is_copied = is_copied or axis % x.ndim != x.ndim - 1 or n not in (None, x.shape[-1])
        if name == "rfft" and not is_copied and pointer(a).ptr % (2 * x.itemsize):
            raise RuntimeError("CUFFT_INVALID_VALUE")  # real input is read as complex pairs
        return launched(getattr(numpy.fft, name)(x, n, axis, norm))

    transform.__name__ = name
    public("cupy.fft")(transform)


def _many_axes(name, default_axes):
    def transform(a, s=None, axes=default_axes, norm=None):
        x = _operand(a, name)
        if axes is None:
            axes = range(-(x.ndim if s is None else len(s)), 0)
        if s is not None and min(s, default=1) < 1:  # NumPy reads -1 as the whole axis
            raise ValueError(f"Invalid number of FFT data points ({s}) specified.")
        if not len(axes) and "rfft" not in name:
            return a
        return launched(getattr(numpy.fft, name)(x, s, tuple(axes), norm))

    transform.__name__ = name
    public("cupy.fft")(transform)


for _name in ("fft", "ifft", "rfft", "irfft"):
    _one_axis(_name)
    _many_axes(_name + "2", (-2, -1))
    _many_axes(_name + "n", None)
_one_axis("hfft")
_one_axis("ihfft")


@public("cupy.fft")
def fftfreq(n, d=1.0):
    return launched(numpy.fft.fftfreq(n, d))


@public("cupy.fft")
def rfftfreq(n, d=1.0):
    return launched(numpy.fft.rfftfreq(n, d))


@public("cupy.fft")
def fftshift(x, axes=None):
    return launched(numpy.fft.fftshift(local(x), axes))


@public("cupy.fft")
def ifftshift(x, axes=None):
    return launched(numpy.fft.ifftshift(local(x), axes))
