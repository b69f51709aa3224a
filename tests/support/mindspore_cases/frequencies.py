"""The frequencies of a Fourier transform."""

from ._declaring import cases, refuses

cases("FFTFreq RFFTFreq", "f(5); f(4, 0.1); f(1); f(6, -2.0, 'float64'); f(3, dtype='complex64')")
refuses("FFTFreq RFFTFreq", "n", "f(0)")
refuses("FFTFreq RFFTFreq", "d", "f(3, 0.0)")

cases("FFTShift IFFTShift", "f(t); f(t, (1,)); f(z, (-1, 0)); f(i, (1, 1)); f(mask, ()); f(s)")
refuses("FFTShift IFFTShift", "dim", "f(x, 2)")

cases("IRFFTDouble", "f(z, 4); f(z, 5); f(z, 9); f(z, 2); f(z, 3, 0)", differentiate=False)
refuses("IRFFTDouble", "n", "f(z, 0)")
