"""Records of maxima over windows."""

RECORDS = {
    "MaxPoolWithIndices MaxPoolWithMask FuncMaxPool2D": "f(t, 2, 1, 1)",
    "MaxPoolGradWithIndices": "f(a[None], m[None, :2], [[[0, 5, 3], [5, 5, 11]]], 2, 1)",
    "MaxPoolGradWithMask": "f(a[None], m[None, :2], ms.MaxPoolWithMask(a[None], 2, 1)[1], 2, 1)",
    "AdaptiveMaxPool1D AdaptiveMaxPool2D": "f(t, 3)",
    "MaxUnpool2DExt": "f(v.reshape(1, 2, 2), [[[0, 3], [9, 14]]], 2)",
}
