"""Discrete Fourier transforms, as in `numpy.fft`.

It adds dct, dctn, hfft2, hfftn and their inverses.
"""

from ._namespaces import mirror as _mirror

_mirror.mirror(globals())
