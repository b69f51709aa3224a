"""Records of convolution, pooling, padding and resampling."""

_VOLUME = "t[None, None]"

RECORDS = {
    "nn.conv1d": "C f(t, stack[..., :2], v[:2], 2, 1); f(a, m[:, None, :2], None, 1, 'same', 1, 3)",
    "nn.conv2d": "f(t, stack[:, None, :2], None, (2, 1), 1, (1, 2), 2)",
    "nn.conv3d": "f(t[None], stack[None, None, :, :2], s[None])",
    "nn.conv_transpose1d": "C f(t, m[:, None], u, 2, 1, 1, 3)",
    "nn.conv_transpose2d": "f(t, stack[:, None, :2], None, 1, 1, 1, 1, 2)",
    "nn.conv_transpose3d": "f(t[None], v.reshape(1, 1, 2, 1, 2))",
    "nn.unfold": "f(t, 2, 1, (1, 0), 2)",
    "nn.fold": "f(a.T, (2, 4), 2)",
    "nn.max_pool1d": "f(a, 2, 1, 1, 2, return_indices=True)",
    "nn.max_pool2d": "f(t, 3, 2, 1, ceil_mode=True, return_indices=True)",
    "nn.max_pool3d": f"f({_VOLUME}, 2)",
    "nn.avg_pool1d": "f(a, 3, 2, 1, True, False)",
    "nn.avg_pool2d": "f(t, 2, 1, divisor_override=3)",
    "nn.avg_pool3d": f"f({_VOLUME}, 2, ceil_mode=True)",
    "nn.lp_pool1d": "f(p, 3, 2)",
    "nn.lp_pool2d": "f(t, 2, 2, 1)",
    "nn.lp_pool3d": f"f({_VOLUME}, np.inf, 2)",
    "nn.max_unpool1d": "f(v[None], [[0, 3, 5, 6]], 2)",
    "nn.max_unpool2d": "f(v.reshape(1, 2, 2), [[[0, 3], [9, 14]]], 2)",
    "nn.max_unpool3d": "f(v.reshape(2, 1, 1, 2), [[[[0, 3]]], [[[9, 14]]]], 2)",
    "nn.adaptive_avg_pool1d": "f(a, 3)",
    "nn.adaptive_avg_pool2d": "f(t, (None, 2))",
    "nn.adaptive_avg_pool3d": f"f({_VOLUME}, 1)",
    "nn.adaptive_max_pool1d": "f(a, 2)",
    "nn.adaptive_max_pool2d": "f(t, (2, 3), True)",
    "nn.adaptive_max_pool3d": f"f({_VOLUME}, (1, 1, 2))",
    "nn.fractional_max_pool2d": "f(t, 2, (2, 2), rng=np.random.default_rng(0))",
    "nn.fractional_max_pool3d": f"f({_VOLUME}, 1, None, 0.8, rng=np.random.default_rng(0))",
    "nn.pad": "f(a, (1, -1, 0, 2), value=2); f(t, (2, -1, 1, 0), 'reflect')\n"
    "f(a, (1, 2), 'replicate'); f(a, (3, -1), 'circular')",
    "nn.pixel_shuffle": "f(t.reshape(4, 2, 3), 2)",
    "nn.pixel_unshuffle": "f(t.reshape(3, 2, 4), 2)",
    "nn.channel_shuffle": "f(t.reshape(2, 6, 2), 2)",
    "nn.interpolate": "f(t, 7); f(t, None, 1.5, 'linear')\n"
    "f(t[None], (2, 3), mode='bicubic', antialias=True)",
    "nn.grid_sample": "f(t[None], 1.5 * q.reshape(1, 1, 2, 2), padding_mode='reflection')",
    "nn.affine_grid": "f(stack[:, :2], (2, 1, 2, 3))",
}

# Two windows over four elements: size, kernel, stride, padding, dilation and counts.
_PADDED = "windows=((4,), (3,), (2,), (1,), (1,), (2,))"
_DILATED = "windows=((4,), (2,), (1,), (0,), (2,), (2,))"

PRIMITIVE_RECORDS = {
    "nn.correlation": f"f(t, stack, {_PADDED}, groups=1)",
    "nn.correlation_to_input": f"f(t[..., :2], m[:, None], {_PADDED}, groups=3)",
    "nn.correlation_to_weight": f"f(stack[..., :2], t, {_DILATED}, groups=1)",
    "nn.window_sum": f"f(t, {_PADDED})",
    "nn.window_sum_to_input": f"f(t[..., :2], {_PADDED})",
    "nn.window_max": f"f(t, {_PADDED})",
    "nn.window_max_to_input": f"f(v.reshape(1, 2, 2), rows.reshape(1, 2, 2), {_PADDED})",
}
