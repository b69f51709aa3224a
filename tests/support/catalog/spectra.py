"""Fourier and cosine transforms."""

import numpy
import scipy.fft

from ._entries import each, maps, normal

REAL = normal(3, 4)
COMPLEX = REAL + 1j * normal(3, 4, seed=1)

each(
    """
    FFT          ax.fft.fft(x, 5, norm='ortho')   torch.fft.fft(x, 5, norm='ortho')
    FFT2         ax.fft.fft2(x)                   torch.fft.fft2(x)
    FFTN         ax.fft.fftn(x)                   torch.fft.fftn(x)
    FFTWithSize  ax.fft.fftn(x, axes=(-2, -1))    torch.fft.fftn(x, dim=(-2, -1))
    IFFT         ax.fft.ifft(x)                   torch.fft.ifft(x)
    IFFT2        ax.fft.ifft2(x)                  torch.fft.ifft2(x)
    IFFTN        ax.fft.ifftn(x)                  torch.fft.ifftn(x)
    IRFFT        ax.fft.irfft(x)                  torch.fft.irfft(x)
    IRFFT2       ax.fft.irfft2(x)                 torch.fft.irfft2(x)
    IRFFTN       ax.fft.irfftn(x)                 torch.fft.irfftn(x)
    HFFT         ax.fft.hfft(x)                   torch.fft.hfft(x)
    HFFT2        ax.fft.hfft2(x)                  torch.fft.hfft2(x)
    HFFTN        ax.fft.hfftn(x, (2, 5))          torch.fft.hfftn(x, (2, 5))
    """,
    x=COMPLEX,
)
each(
    """
    RFFT       ax.fft.rfft(x)                   torch.fft.rfft(x)
    RFFT2      ax.fft.rfft2(x)                  torch.fft.rfft2(x)
    RFFTN      ax.fft.rfftn(x)                  torch.fft.rfftn(x)
    IHFFT      ax.fft.ihfft(x)                  torch.fft.ihfft(x)
    IHFFT2     ax.fft.ihfft2(x)                 torch.fft.ihfft2(x)
    IHFFTN     ax.fft.ihfftn(x, norm='ortho')   torch.fft.ihfftn(x, norm='ortho')
    FFTShift   ax.fft.fftshift(x)               torch.fft.fftshift(x)
    IFFTShift  ax.fft.ifftshift(x)              torch.fft.ifftshift(x)
    """,
    x=REAL,
)
each(
    """
    FFTFreq   ax.fft.fftfreq(5, 0.1)   torch.fft.fftfreq(5, 0.1, dtype=torch.float64)
    RFFTFreq  ax.fft.rfftfreq(5, 0.1)  torch.fft.rfftfreq(5, 0.1, dtype=torch.float64)
    """
)
for name in ("dct", "idct", "dctn", "idctn"):
    maps(
        name.upper(),
        f"ax.fft.{name}(x, norm='ortho')",
        lambda x, name=name: getattr(scipy.fft, name)(x, norm="ortho"),
        by="SciPy",
        x=REAL,
    )

# The scaling that makes a plain cosine transform orthonormal.
maps(
    "FFTOrtho",
    "n = x.shape[-1]; x / ax.sqrt(ax.where(ax.arange(n) == 0, 4 * n, 2 * n))",
    lambda x: scipy.fft.dct(scipy.fft.idct(x), norm="ortho"),
    by="SciPy",
    x=REAL,
)
# It doubles the frequencies whose mirror images a real signal of length n leaves out.
maps(
    "IRFFTDouble",
    "k = ax.arange(x.shape[-1]); ax.where((k > 0) & (2 * k < n), 2 * x, x)",
    lambda x, n: x * numpy.bincount([min(k, n - k) for k in range(n)]),
    by="a count of the frequencies",
    x=COMPLEX,
    n=6,
)
