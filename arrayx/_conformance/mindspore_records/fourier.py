"""Records of discrete Fourier transforms."""

RECORDS = {
    "FFT IFFT RFFT IRFFT HFFT IHFFT": "f(v, 5)",
    "FFT2 IFFT2 RFFT2 IRFFT2 HFFT2 IHFFT2": "f(m)",
    "FFTN IFFTN RFFTN IRFFTN HFFTN IHFFTN": "f(m, norm='ortho')",
    "FFTWithSize": "f(m, 2, False, True)",
}
