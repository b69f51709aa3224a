"""Records of convolutions."""

_FILTERS = "v.reshape(1, 2, 2, 1)"

RECORDS = {
    "Conv1DExt": "f(t, stack[..., :2], v[:2], 2, 1)",
    "Conv1DPadding": "f(a, stack[..., :2], None, 1, 'same')",
    "Conv2DExt Convolution": f"f(t[None], {_FILTERS}, s[None], 2, 1)",
    "Conv2DPadding ConvolutionStr": f"f(t[None], {_FILTERS}, None, 1, 'same')",
    "Conv3DExt Conv3DPadding": f"f(t[None], {_FILTERS}[None])",
    "ConvTranspose2D": f"f(a[None], {_FILTERS}, None, 2, 0, 1)",
    "ConvolutionGrad ConvolutionStrGrad": f"f(a[None, None, :2], t[None], {_FILTERS})",
}
