from functools import partial

import numpy
import scipy.fft

from ._declaring import case, normal, record

X, Z = normal(3, 4), normal(3, 4, seed=1) + 1j * normal(3, 4, seed=2)


def transforms(module, names, *options, takes=(X, Z)):
    """The defaults on each input and on single precision, then each set of options."""
    for name in names.split():
        function = getattr(module, name)
        cases = [case(function, x, order=1) for x in takes]
        cases += [case(partial(function, **each), takes[-1]) for each in options]
        cases.append(case(function, X.astype(numpy.float32), rtol=1e-5))
        record(f"{module.__name__.removeprefix('scipy.')}.{name}", *cases)


ONE_AXIS = {"n": 5, "axis": 0, "norm": "ortho"}, {"n": 3, "norm": "forward", "workers": 1}
AXES = {"s": (5, 3), "axes": (1, 0), "norm": "ortho"}, {"s": 3, "axes": 1}
TYPES = [{"type": 1}, {"type": 3, "norm": "forward"}, {"type": 4, "norm": "ortho"}]
TYPES += [{"norm": "ortho", "orthogonalize": False}, {"type": 1, "orthogonalize": True}]

transforms(scipy.fft, "fft ifft irfft hfft", *ONE_AXIS)
transforms(scipy.fft, "rfft ihfft", *ONE_AXIS, takes=[X])
transforms(scipy.fft, "fft2 ifft2 fftn ifftn irfft2 irfftn hfft2 hfftn", *AXES)
transforms(scipy.fft, "rfft2 rfftn ihfft2 ihfftn", *AXES, takes=[X])
transforms(scipy.fft, "dct idct dst idst", *ONE_AXIS, *TYPES, takes=[Z, X])
transforms(scipy.fft, "dctn idctn dstn idstn", *AXES, *TYPES[:2], takes=[Z, X])
transforms(scipy.fft, "fftshift ifftshift", {"axes": 0})
record("fft.fftfreq", case(scipy.fft.fftfreq, 5, 0.3))
record("fft.rfftfreq", case(scipy.fft.rfftfreq, 6, 0.3))
