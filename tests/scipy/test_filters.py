"""What the records of signal, ndimage and fft cannot show: transforms, edge cases and refusals."""

import numpy
import pytest
import scipy.fft
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, signal

import arrayx as ax
import arrayx.scipy.signal

X = numpy.random.default_rng(0).normal(size=12)
K = numpy.array([0.5, -0.2, 0.3])

LOSSES = {
    "convolve": lambda k: (signal.convolve(X * k[0], k, "same") ** 2).sum(),
    "lfilter": lambda k: (signal.lfilter(k, [1, k[1]], X * k[2]) ** 2).sum(),
    "sosfilt": lambda k: (signal.sosfilt(signal.butter(3, k[0], output="sos"), X) ** 2).sum(),
    "detrend": lambda k: (signal.detrend(X[:3] * k**2) ** 2).sum(),
    "gaussian": lambda k: (ndimage.gaussian_filter(X * k[1], k[0]) ** 2).sum(),
    "sample": lambda k: (ndimage.map_coordinates(X * k[0], [3 + k]) ** 2).sum(),
}


def differences(f, x, step=1e-5):
    return numpy.array([(f(x + h) - f(x - h)) / (2 * step) for h in step * numpy.eye(len(x))])


@pytest.mark.slow
@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_transforms_nest(loss):
    batch = numpy.stack([K, 1.1 * K])
    slopes = numpy.stack([differences(loss, k) for k in batch])
    for transform in (ax.jacfwd, ax.jacrev, lambda f: ax.jit(ax.grad(f))):
        assert_allclose(transform(loss)(K), slopes[0], 1e-6, 1e-8)
    assert_allclose(ax.vmap(ax.grad(loss))(batch), slopes, 1e-6, 1e-8)
    assert_allclose(ax.grad(lambda ks: ax.vmap(loss)(ks).sum())(batch), slopes, 1e-6, 1e-8)
    assert_allclose(ax.hessian(loss)(K), differences(ax.grad(loss), K), 1e-5, 1e-7)


@pytest.mark.parametrize("name", ["convolve", "lfilter"])
def test_a_batch_passes_on_the_derivative_beneath_it(name):
    def loss(module, k):
        rest = (K, X * k[0]) if name == "lfilter" else (X * k[0],)
        return (getattr(module, name)(k, *rest) ** 2).sum()

    slopes = ax.grad(lambda ks: ax.vmap(lambda k: loss(arrayx.scipy.signal, k))(ks).sum())
    want = [differences(lambda k: loss(signal, k), k) for k in (K, 2 * K)]
    assert_allclose(slopes(numpy.stack([K, 2 * K])), want, 1e-6)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::arrayx.FallbackWarning")
@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_constants_follow_an_argument_to_its_device(loss):
    slopes = ax.grad(loss)(ax.asarray(K, device="pretend"))
    assert_allclose(slopes.to_device("cpu"), differences(loss, K), 1e-6, 1e-8)


def test_tiny_and_undefined_weights_are_not_taken_for_zero():
    image, kernel = X.reshape(3, 4), X[:4].reshape(2, 2)

    def pushed(tangent):
        return ax.jvp(lambda k: ndimage.correlate(image, k), (kernel,), (tangent,))[1]

    assert_allclose(pushed(1e-20 * kernel), 1e-20 * ndimage.correlate(image, kernel))
    assert numpy.isnan(pushed(kernel * [1, numpy.nan])).all()


@pytest.mark.parametrize("convolve", [ndimage.convolve, signal.convolve2d])
@pytest.mark.parametrize("scale", [1, 1e-6])
def test_a_missing_pixel_spreads_as_in_scipy(convolve, scale):
    image, kernel = numpy.ones((5, 5)), scale * numpy.eye(3)
    image[2, 2] = numpy.nan
    assert_allclose(ax.vjp(lambda x: convolve(x, kernel), image)[0], convolve(image, kernel))


def test_a_flat_image_has_a_gradient_magnitude_with_slope_zero():
    slope = ax.grad(lambda x: ndimage.gaussian_gradient_magnitude(x, 1).sum())(numpy.zeros((2, 3)))
    assert_array_equal(slope, 0)


def test_both_end_pixels_have_the_slope_from_inside():
    slope = ax.grad(lambda at: ndimage.map_coordinates(K, [at], order=1).sum())(ax.array([0.0, 2]))
    assert_allclose(slope, numpy.diff(K))


def test_breakpoints_may_change_after_the_call():
    def loss(x):
        breakpoints = numpy.array([4])
        rest = signal.detrend(x, bp=breakpoints)
        breakpoints += 3
        return rest @ X

    assert_allclose(ax.grad(loss)(X), signal.detrend(X, bp=4))


def test_output_may_be_an_array_that_can_hold_a_derivative():
    def smoothed(x, library):
        out = library.zeros(3)
        ndimage.gaussian_filter(x, 1, output=out)
        return out

    assert_allclose(ax.jacrev(smoothed)(K, ax), ndimage.gaussian_filter1d(numpy.eye(3), 1, 0))
    with pytest.raises(TypeError):
        ax.jacrev(smoothed)(K, numpy)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda k: signal.filtfilt(k, 1, X, method="gust"), TypeError, "filtfilt with method"),
        (lambda k: signal.cheby1(2, k[0], 0.3), TypeError, "cheby1 with a derivative"),
        (lambda k: signal.resample_poly(X, 2, 3, window=k), TypeError, "anything but x"),
        (lambda k: signal.resample_poly(k, 2, 3, padtype="line"), TypeError, "with padtype"),
        (lambda k: signal.decimate(k, 2, ftype=signal.dlti(1, 1)), TypeError, "with a dlti"),
        (lambda k: signal.welch(k, average="median"), TypeError, "welch with average"),
        (lambda k: ndimage.convolve([1, 2], k), TypeError, "convolve with a result of dtype int"),
        (lambda k: scipy.fft.dst(1j * k, orthogonalize=True), TypeError, "dst with orthogonalize"),
        (lambda k: signal.lfilter(k, [0, 1], X), ValueError, "must not be zero"),
        (lambda k: signal.sosfilt([*k, 2, 0, 0], X), ValueError, "ones in column 3"),
        (lambda k: signal.filtfilt(k, 1, k), ValueError, "padlen, which is 9"),
        (lambda k: signal.convolve(k[None], k[:, None], "valid"), ValueError, "no smaller"),
        (lambda k: ndimage.convolve(X, k, origin=2), ValueError, "origin"),
        (lambda k: ndimage.shift(k, 1, mode="edge"), RuntimeError, "mode"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        ax.vjp(call, K)
