from functools import partial

import numpy
from scipy import signal

from ._declaring import case, normal, record

X, ROWS, IMAGE, KERNEL = normal(16), normal(16, 2), normal(4, 5), normal(2, 4)
B, A = numpy.array([0.4, 0.0, -0.3, 0.2]), numpy.array([1.5, -0.4, 0.3])
SOS = numpy.array([[0.3, 0.5, 0.2, 1, -0.4, 0.2], [1, -0.6, 0.1, 1, 0.3, 0.4]])
MODES = "full", "same", "valid"


def turned(x):
    return x + 1j * normal(*x.shape, seed=1) / 5


def single(function, *args):
    return case(function, *(x.astype(numpy.float32) for x in args), rtol=1e-5)


def of_sections(function, **options):
    """Column 3 must stay at one, so it cannot vary."""
    free = numpy.arange(6) != 3
    return lambda sos, *args: function(sos * free + ~free, *args, **options)


def convolutions(name, *options):
    function = getattr(signal, name)
    pairs = (IMAGE, KERNEL), (KERNEL, turned(IMAGE))
    cases = [case(partial(function, mode=mode), *pair) for mode in MODES for pair in pairs]
    cases += [case(partial(function, **each), *operands) for each, *operands in options]
    record(f"signal.{name}", *cases, single(function, IMAGE, KERNEL))


for name in ("convolve", "correlate"):
    convolutions(
        name,
        ({"method": "fft", "mode": "same"}, X, B),
        ({"method": "direct", "mode": "same"}, turned(B), X),
        ({}, numpy.arange(5), B),
    )
for name in ("fftconvolve", "oaconvolve"):
    convolutions(name, ({"axes": 1, "mode": "valid"}, IMAGE, KERNEL[:1]), ({"axes": 0}, ROWS, ROWS))
for name in ("convolve2d", "correlate2d"):
    convolutions(
        name,
        ({"mode": "same", "boundary": "symm"}, KERNEL, IMAGE),
        ({"boundary": "wrap"}, KERNEL, IMAGE),
        ({}, IMAGE, KERNEL, "same", "fill", 0.7),
    )

record(
    "signal.lfilter",
    case(signal.lfilter, B, A, ROWS, 0, normal(3, 2)),
    case(signal.lfilter, B[:2], turned(A), X),
    case(signal.lfilter, turned(B), A, ROWS, -1, normal(1, 3)),
    case(signal.lfilter, B, 2.0, X),
    case(lambda k: signal.lfilter([k], [1, k - 1], numpy.arange(5)), 0.3),
    single(signal.lfilter, B, A, X),
)
record("signal.lfilter_zi", case(signal.lfilter_zi, B, A), case(signal.lfilter_zi, 0.5, turned(A)))
record(
    "signal.sosfilt",
    case(of_sections(signal.sosfilt), SOS, X, order=1),
    case(of_sections(signal.sosfilt), SOS, turned(ROWS), 0, normal(2, 2, 2)),
    case(lambda x: signal.sosfilt(SOS * [1j, 1, 1, 1, 1j, 1], x, axis=0), ROWS),
    single(of_sections(signal.sosfilt), SOS, X),
)
record("signal.sosfilt_zi", case(signal.sosfilt_zi, SOS))
PADS = [{"padtype": "even", "padlen": 2}, {"padtype": "constant"}, {"padtype": None}]
record(
    "signal.filtfilt",
    case(signal.filtfilt, B, A, X, order=1),
    *(case(partial(signal.filtfilt, axis=0, **pad), B, A, ROWS) for pad in PADS),
)
record(
    "signal.sosfiltfilt",
    case(lambda x: signal.sosfiltfilt(SOS, x), X),
    *(case(of_sections(signal.sosfiltfilt, axis=0, **pad), SOS, ROWS) for pad in PADS),
)
record(
    "signal.savgol_filter",
    case(signal.savgol_filter, X, 5, 2),
    case(signal.savgol_filter, ROWS, 6, 3, 1, 0.5, 0),
    case(signal.savgol_filter, X, 5, 2, 2, 0.5, -1, "constant", 0.3),
)
record(
    "signal.detrend",
    case(signal.detrend, X),
    case(partial(signal.detrend, axis=0, bp=[5]), turned(ROWS)),
    case(partial(signal.detrend, type="constant"), ROWS),
)
record("signal.hilbert", case(signal.hilbert, X), case(signal.hilbert, ROWS, 7, 0))
record(
    "signal.resample",
    case(signal.resample, X, 6),
    case(signal.resample, turned(ROWS), 21, numpy.arange(16.0)),
    case(partial(signal.resample, domain="freq"), turned(X), 5),
)
record(
    "signal.resample_poly",
    case(signal.resample_poly, X, 3, 2),
    case(signal.resample_poly, turned(ROWS), 4, 10),
    case(signal.resample_poly, IMAGE, 2, 2, 1),
    case(partial(signal.resample_poly, window=B), X, 2, 3),
    case(partial(signal.resample_poly, window=turned(A)), X, 3, 1),
    single(lambda x: signal.resample_poly(x, 1, 3), X),
    single(lambda x: signal.resample_poly(x, 2, 2, window=B), X),
)
record(
    "signal.decimate",
    case(signal.decimate, normal(30), 3),
    case(partial(signal.decimate, n=3, axis=0, zero_phase=False), turned(ROWS), 3),
    case(signal.decimate, ROWS, 3, 5, "fir", 0),
    case(partial(signal.decimate, ftype="fir", zero_phase=False), X, 3),
    single(lambda x: signal.decimate(x, 2, 2), X),
)
record(
    "signal.freqz",
    case(signal.freqz, B, A, 4),
    case(partial(signal.freqz, fs=8), B, 1, numpy.array([0.5, 3.0])),
    case(partial(signal.freqz, worN=3, whole=True), KERNEL[..., None], A),
)
record("signal.sosfreqz", case(of_sections(signal.sosfreqz, worN=4), SOS))
record("signal.freqz_sos", case(of_sections(getattr(signal, "freqz_sos", None), fs=2), SOS, 3))
record(
    "signal.welch",
    case(partial(signal.welch, nperseg=6), X, 2.0),
    case(partial(signal.welch, noverlap=1, nfft=7, detrend="linear", axis=0), ROWS, 1, 2 + B),
    case(partial(signal.welch, nperseg=5, return_onesided=False, scaling="spectrum"), turned(X)),
)
record(
    "signal.periodogram",
    case(signal.periodogram, X),
    case(partial(signal.periodogram, window="hann", nfft=9, detrend=False, axis=0), ROWS),
)

BAND = numpy.array([0.2, 0.45])
for name, ripples in {
    "butter": (),
    "bessel": (),
    "cheby1": (1,),
    "cheby2": (30,),
    "ellip": (1, 30),
}.items():
    design = partial(getattr(signal, name), 3, *ripples)
    record(
        f"signal.{name}",
        case(design, 0.3, order=1),
        case(partial(design, btype="bandstop", output="sos"), BAND),
        case(partial(design, btype="highpass", output="sos", fs=10), 2.0),
        case(partial(design, btype="bandpass", output="zpk", analog=True), BAND),
    )
record("signal.iirfilter", case(signal.iirfilter, 2, BAND))
