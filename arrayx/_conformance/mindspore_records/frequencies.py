"""Records of the frequencies of a Fourier transform."""

RECORDS = {
    "FFTShift IFFTShift": "f(a)",
    "IRFFTDouble": "f(v, 6)",
}
VALUE_RECORDS = {"FFTFreq RFFTFreq": "f(4, 0.5)"}
