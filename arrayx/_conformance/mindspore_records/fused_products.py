"""Records of fused matrix products."""

RECORDS = {
    "InplaceMatmulAdd": "f(m, a, b)",
    "InplaceGroupedMatmulAdd": "f(m, a, [1, 3], t)",
    "TransposeBatchMatmulTranspose": "f(t, a, (1, 0, 2), (2, 0, 1), transpose_b=True)",
    "FFNExt": "f(m, t, t.mT, (1, 2))",
}
