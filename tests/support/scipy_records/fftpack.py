import scipy.fftpack

from .fft import X, transforms

ONE_AXIS, AXES = {"n": 5, "axis": 0, "overwrite_x": False}, {"shape": (5, 3), "axes": (1, 0)}

transforms(scipy.fftpack, "fft ifft", ONE_AXIS)
transforms(scipy.fftpack, "rfft irfft", ONE_AXIS, {"n": 3}, takes=[X])
transforms(scipy.fftpack, "fft2 ifft2 fftn ifftn", AXES)
transforms(scipy.fftpack, "dct idct dst idst", ONE_AXIS, {"type": 1}, {"type": 3, "norm": "ortho"})
transforms(scipy.fftpack, "dctn idctn dstn idstn", AXES, {"norm": "ortho"})
