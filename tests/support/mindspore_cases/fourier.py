"""Discrete Fourier transforms."""

import numpy

from ._declaring import cases, refuses, torch

_CALLS = {
    "": "f(x); f(t, 5, 1, 'ortho'); f(x.astype('f8'), 4, 0)",
    "2": "f(t); f(t, (3, 4), (1, 0), 'ortho')",
    "N": "f(t); f(t, (2, 4)); f(x, (3,), (0,), 'forward')",
}
# Transforms of length 2 are real, so no conjugation can go missing from them.
_OF_LENGTH_2 = {
    "": "f(x, 2, norm='forward')",
    "2": "f(x, (2, 2), norm='forward')",
    "N": "f(t, None, (2, 0), 'ortho')",
}
for suffix, calls in _CALLS.items():
    for name in ("FFT", "IFFT", "RFFT", "IRFFT", "HFFT", "IHFFT"):
        name += suffix
        oracle = {"pytorch": lambda *args, name=name: getattr(torch.fft, name.lower())(*args)}
        if name.startswith("IHFFT"):
            cases(name, calls, fault="It omits a complex conjugation in the gradient.", **oracle)
            cases(name, "f(y); f(y, norm='ortho')", differentiate=False)
        else:
            cases(name, calls, **oracle)
        cases(name, _OF_LENGTH_2[suffix], **oracle)
        cases(name, "f(i); f(i.astype('i8')); f(x.astype('f2'))", differentiate=False)
    cases(f"FFT{suffix} IFFT{suffix} IRFFT{suffix} HFFT{suffix}", "f(z); f(z.astype('c16'))")
cases("RFFT IHFFT", "f(z[0])", differentiate=False)
cases(
    "RFFT",
    "f(z)",
    formula=lambda x, *_: numpy.fft.fft(x)[:, :2],
    fault="It gets all rows but the first wrong for complex input.",
)
refuses("FFT IFFT RFFT IRFFT HFFT IHFFT", "n", "f(x, 0); f(x[:, :0])")
refuses("IRFFT HFFT", "n", "f(x[:, :1])")
refuses("FFT2 RFFTN", "dim", "f(x, None, (0, 0)); f(x, None, (0, 2)); f(x, None, ())")
refuses("FFTN IRFFTN", "s", "f(x, (2, 2, 2)); f(x, (2,), (0, 1)); f(x, (2, -1))")

cases(
    "FFTWithSize",
    """f(z, 1, False, False); f(z, 2, True, False, 'ortho'); f(t, 2, False, True, 'forward')
    f(x, 2, False, True, onesided=False); f(z, 1, True, True); f(i, 1, False, True)
    f(z, 2, True, True, 'ortho', True, (2, 5)); f(z, 2, True, True, onesided=False)""",
)
cases("FFTWithSize", "f(t.astype('f8'), 3, False, True)", differentiate=False)
cases(
    "FFTWithSize",
    "f(t, 3, False, True, 'forward')",
    pytorch=lambda x, *_: torch.fft.rfftn(x, norm="forward"),
    fault="It scales the gradient of a real transform over three axes wrongly.",
)
refuses("FFTWithSize", "x", "f(z, 3, False, False)")
refuses(
    "FFTWithSize",
    "signal_sizes",
    "f(z, 1, True, True, signal_sizes=(7,)); f(z, 1, True, False, signal_sizes=(5,))",
)
