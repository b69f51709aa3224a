"""Discrete Fourier transforms, as in `numpy.fft`.

It adds dct, dctn, hfft2, hfftn and their inverses.
"""

from . import _mirror

_mirror.mirror(globals())
