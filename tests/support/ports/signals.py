"""Cleans up a noisy chirp, then measures its frequency and the delay of its echo."""

import numpy as np

RATE = 8000.0


def recording(n, seed=0):
    rng = np.random.default_rng(seed)
    t = np.arange(n) / RATE
    sweep = np.linspace(300, 1200, n)
    x = np.sin(2 * np.pi * np.cumsum(sweep) / RATE)
    x += 0.3 * np.cos(2 * np.pi * 50 * t)
    x[17:] += 0.4 * x[:-17]
    return x + rng.normal(scale=0.1, size=n)


def stft(x, size=32, hop=8):
    padded = np.pad(x, size // 2, mode="reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, size)[::hop]
    return np.fft.rfft(frames * np.hanning(size + 1)[:-1], axis=-1)


def istft(spectra, length, hop=8):
    frames = np.fft.irfft(spectra)
    count, size = frames.shape
    window = np.hanning(size + 1)[:-1]
    out = np.zeros(size + hop * (count - 1))
    weight = np.zeros_like(out)
    where = hop * np.arange(count)[:, None] + np.arange(size)
    np.add.at(out, where, frames * window)
    np.add.at(weight, where, np.tile(window**2, (count, 1)))
    np.divide(out, weight, out=out, where=weight > 1e-10)
    return out[size // 2 : size // 2 + length]


def subtract_noise(x, strength=1.5):
    spectra = stft(x)
    magnitude, phase = np.abs(spectra), np.angle(spectra)
    floor = np.median(magnitude, axis=1, keepdims=True)
    cleaned = np.maximum(magnitude - strength * floor, 0.05 * magnitude)
    return istft(cleaned * np.exp(1j * phase), len(x))


def lowpass(cutoff, taps=21):
    k = np.arange(taps) - (taps - 1) / 2
    h = np.sinc(2 * cutoff / RATE * k) * np.kaiser(taps, 5.0)
    h /= h.sum()
    return h


def notch(frequency, radius=0.95):
    zeros = np.exp(np.array([1j, -1j]) * 2 * np.pi * frequency / RATE)
    b, a = np.poly(zeros).real, np.poly(radius * zeros).real
    return b * a.sum() / b.sum(), a


def response_db(b, a, points=16):
    z = np.exp(1j * np.linspace(0.01, np.pi, points, endpoint=False))
    return 20 * np.log10(abs(np.polyval(b, z) / np.polyval(a, z)))


def iir(b, a, x):
    y = np.empty_like(x)
    state = np.zeros(len(a))
    for i, sample in enumerate(x):
        y[i] = b[0] * sample + state[0]
        state[:-1] = state[1:] + b[1:] * sample - a[1:] * y[i]
    return y


def overlap_add(x, h, block):
    size = 1 << int(np.ceil(np.log2(block + len(h) - 1)))
    spectrum = np.fft.rfft(h, size)
    y = np.zeros(len(x) + size)
    for start in range(0, len(x), block):
        y[start : start + size] += np.fft.irfft(
            np.fft.rfft(x[start : start + block], size) * spectrum
        )
    return y[: len(x) + len(h) - 1]


def instantaneous_frequency(x):
    spectrum = np.fft.fft(x)
    frequencies = np.fft.fftfreq(x.size, 1 / RATE)
    spectrum[frequencies < 0] = 0
    spectrum[frequencies > 0] *= 2
    phase = np.unwrap(np.angle(np.fft.ifft(spectrum)))
    return np.gradient(phase, 1 / RATE) / (2 * np.pi)


def resample(x, ratio):
    return np.interp(np.arange(len(x) // 2) * ratio, np.arange(len(x)), x)


def delay(x, y):
    """The lag of `y` behind `x`, refined by a parabola through the peak."""
    r = np.correlate(y - y.mean(), x - x.mean(), mode="full")
    peak = np.argmax(r)
    left, middle, right = r[peak - 1 : peak + 2]
    return peak - (len(x) - 1) + 0.5 * (left - right) / (left - 2 * middle + right)


def predictor(x, order=4):
    step = x.strides[0]
    past = np.lib.stride_tricks.as_strided(x, (len(x) - order, order), (step, step))
    return np.linalg.solve(past.T @ past, past.T @ x[order:])[::-1]


def start(n=96):
    return recording(n)


def parameters():
    return np.array([1.5, 1.2, 1.2873])


def objective(p, x):
    """How uneven the result is, for a noise strength, a cutoff in kHz and a resampling ratio."""
    strength, cutoff, ratio = p
    h = lowpass(1000 * cutoff)
    y = overlap_add(subtract_noise(x, strength), h, len(x) // 2)
    y = resample(np.convolve(y, h, mode="same"), ratio)
    hum = iir(*notch(50 * ratio), y[:8])
    return np.std(instantaneous_frequency(y)) / 1000 + np.vdot(hum, hum) + predictor(x) @ y[:4]


def main(n=256):
    x = recording(n)
    b, a = notch(50)
    y = np.convolve(iir(b, a, subtract_noise(x)), lowpass(1500), "same")
    return {
        "round trip": istft(stft(x), n),
        "response": response_db(b, a),
        "filtered": overlap_add(x, lowpass(1500), 50),
        "frequency": instantaneous_frequency(y),
        "delay": delay(y, np.roll(y, 5)),
        "predictor": predictor(y),
        "pcm": np.clip(np.round(y * 32767), -32768, 32767).astype(np.int16),
    }
