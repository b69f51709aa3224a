"""Records of means over windows."""

RECORDS = {
    "AvgPool": "f(t[None], 2, 2, 'SAME', 'NHWC')",
    "AvgPoolGrad": "f(a[None, None], a[None, None], b[None, None], 2, 1, 'SAME')",
    "AvgPool1D": "f(a, 3, 2, 1, True, False)",
    "AvgPool2D": "f(t, 2, 1)",
    "AvgPool2DGrad": "f(m[None, :2], a[None], 2, 1)",
    "AvgPool3DExt": "f(t[None], 2)",
    "AvgPool3DGradExt": "f(m[None, None, :2], t[None], 2, 1)",
    "AdaptiveAvgPool1D AdaptiveAvgPool2DExt": "f(t, 3)",
    "AdaptiveAvgPool2DGradExt": "f(m[None], a[None])",
    "AdaptiveAvgPool3DExt": "f(t[None], 2)",
    "AdaptiveAvgPool3DGradExt": "f(m[None, None], t[None])",
}
