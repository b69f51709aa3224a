"""Discrete Fourier transforms, as in `numpy.fft`."""

from . import _mirror

_mirror.mirror(globals())
