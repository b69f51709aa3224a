"""Records for the rows of `table/tensor`, in the form that `records` describes."""

TENSOR_RECORDS = {
    "topk": "f(a, 2); f(a, 2, 0, largest=False)",
    "kthvalue": "f(a, 2)",
    "median_with_indices": "f(a, keepdims=True)",
    "cummax": "f(a, 1)",
    "cummin": "f(a, 0)",
    "unique_consecutive": "f(v[rows], True, True)",
    "scatter": "f(a, 0, rows, b)",
    "scatter_add": "f(a, 1, rows, b)",
    "scatter_reduce": """f(v, 0, i, w, 'amax'); f(v, 0, i, w, 'prod', include_self=False)
        f(v, 0, i, w, 'mean')""",
    "index_add": "f(a, 1, i, b, alpha=2)",
    "masked_scatter": "f(a, mask, b)",
    "lerp": "f(a, v, p)",
    "cdist": "f(a, b); f(a, b, 1.5)",
    "box_iou_rotated": "f(p[:1, [0, 1, 2, 3, 0]], q[None, [0, 1, 2, 3, 1]])",
    "linalg.cholesky_inverse": "f(m + I)",
    "fft.dct": "f(a); f(v, 1, norm='ortho')",
    "fft.idct": "f(a, n=5, axis=0)",
    "fft.dctn": "f(a, 4)",
    "fft.idctn": "f(a, 3, (2, 3))",
    "fft.hfft2": "C f(a)",
    "fft.hfftn": "f(a, (3, 5))",
    "fft.ihfft2": "f(a)",
    "fft.ihfftn": "f(a, norm='ortho')",
}
