"""Enhances a photograph, finds the objects in it, and aligns it with a moved copy."""

import numpy as np


def photograph(n, seed=2):
    rng = np.random.default_rng(seed)
    y, x = np.ogrid[:n, : n + 4]
    image = rng.integers(20, 60, size=(n, n + 4, 3), dtype=np.uint8)
    image[np.hypot(y - n / 3, x - n / 2) < n / 5] += np.array([150, 90, 40], np.uint8)
    image[-n // 3 : -2, 2 : n // 3, 1:] = 200
    return image


def grey(image):
    return image[..., :3].astype(np.float64) @ [0.299, 0.587, 0.114] / 255


def equalise(image):
    counts, _ = np.histogram(image.flatten(), 256, [0, 256])
    cdf = counts.cumsum()
    lowest = cdf[np.nonzero(cdf)[0][0]]
    table = np.round((cdf - lowest) * 255 / (cdf[-1] - lowest)).clip(0).astype("uint8")
    return table[image]


def blur(image, sigma, radius=2):
    kernel = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    kernel /= np.sum(kernel)
    padded = np.pad(image, radius, mode="symmetric")
    rows = sum(w * padded[i : i + image.shape[0]] for i, w in enumerate(kernel))
    return np.lib.stride_tricks.sliding_window_view(rows, kernel.size, axis=1).dot(kernel)


def edges(image):
    sobel = np.outer([1, 2, 1], [-1, 0, 1])
    patches = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1, "edge"), (3, 3))
    gx = np.einsum("ijkl,kl", patches, sobel)
    gy = np.tensordot(patches, sobel.T)
    return np.hypot(gx, gy), np.rad2deg(np.arctan2(gy, gx)) % 180


def warp(image, angle, shift):
    c, s = np.cos(angle), np.sin(angle)
    rotation = np.array([[c, -s], [s, c]])
    centre = (np.array(image.shape) - 1) / 2
    grid = np.indices(image.shape).reshape(2, -1).T
    source = (grid - centre) @ rotation.T + centre + shift
    corner = np.clip(np.floor(source).astype(int), 0, np.subtract(image.shape, 2))
    (y, x), (fy, fx) = corner.T, (source - corner).T
    top = image[y, x] * (1 - fx) + image[y, x + 1] * fx
    bottom = image[y + 1, x] * (1 - fx) + image[y + 1, x + 1] * fx
    out = top + fy * (bottom - top)
    out[np.any((source < 0) | (source > 2 * centre), axis=1)] = 0
    return out.reshape(image.shape)


def dilate(image):
    padded = np.pad(image, 1, constant_values=image.min())
    h, w = image.shape
    return np.maximum.reduce([padded[i : i + h, j : j + w] for i, j in np.ndindex(3, 3)])


def otsu(image):
    p = np.bincount(image.ravel(), minlength=256) / image.size
    weight, mean = np.cumsum(p), np.cumsum(p * np.arange(256))
    return np.argmax((mean[-1] * weight - mean) ** 2 / (weight * (1 - weight) + 1e-9))


def label(mask):
    labels = np.where(mask, np.arange(1, mask.size + 1).reshape(mask.shape), 0)
    while not np.array_equal(grown := dilate(labels) * mask, labels):
        labels = grown
    return np.unique(labels, return_inverse=True)[1].reshape(mask.shape)


def register(fixed, moved):
    window = np.outer(*map(np.hamming, fixed.shape))
    cross = np.fft.fft2(moved * window) * np.conj(np.fft.fft2(fixed * window))
    surface = np.fft.fftshift(np.fft.ifft2(cross / np.abs(cross)).real)
    peak = np.unravel_index(surface.argmax(), surface.shape)
    return np.array(peak) - np.array(surface.shape) // 2, surface[peak]


def denoise(image, weight, steps):
    """Chambolle's projection for total variation."""
    p = np.zeros((2, *image.shape), dtype=image.dtype)
    out = image
    for _ in range(steps):
        g = np.stack([np.diff(out, axis=a, append=np.take(out, [-1], a)) for a in (0, 1)])
        p -= 0.25 * g
        p /= 1 + 0.25 / weight * np.linalg.norm(g, axis=0)
        d = -p.sum(0)
        d[1:] += p[0, :-1]
        d[:, 1:] += p[1, :, :-1]
        out = image + d
    return out


def start(n=8):
    image = grey(photograph(n))
    return image + np.random.default_rng(3).uniform(0, 0.05, image.shape)


def parameters():
    return np.array([0.9, 0.13, 0.2])


def objective(p, image):
    """How far processing moves the image, for a blur, an angle and a denoising weight."""
    moved = warp(blur(denoise(image, p[2], 2), p[0]), p[1], (0.3, -0.4))
    pooled = moved.reshape(len(moved) // 2, 2, -1, 2).mean(axis=(1, 3))
    error = np.mean((dilate(moved) - image) ** 2) + edges(pooled)[0].mean()
    return error - register(image, moved)[1]


def main(n=16):
    image = photograph(n)
    green = equalise(image[:, :, 1])
    mask = image[..., 1] > otsu(image[..., 1])
    opened = dilate(~dilate(~mask))
    smooth = denoise(grey(image), 0.1, 5)
    overlay = np.dstack([green] * 3)
    overlay[dilate(opened) ^ opened] = (255, 0, 0)
    return {
        "overlay": overlay,
        "labels": label(opened),
        "edges": edges(blur(smooth, 1.0))[0],
        "shift": register(smooth, np.roll(smooth, (2, -1), (0, 1)))[0],
        "turned": (255 * warp(smooth, np.pi / 7, 0)).astype(np.uint8),
    }
