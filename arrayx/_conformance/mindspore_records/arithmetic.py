"""Records of sums, differences, products and signs."""

RECORDS = {
    "Add Sub Mul InplaceMul": "f(a, v)",
    "AddExt InplaceAddExt SubExt InplaceSubExt": "f(a, v, 2)",
    "AddScalar InplaceAddsExt SubScalar InplaceSubScalar": "f(a, 0.5, 3)",
    "Muls InplaceMuls": "f(a, 1.5)",
    "AddcmulExt AddcdivExt": "f(a, b, q, 0.5)",
    "Lerp": "f(a, v, p)",
    "LerpScalar": "f(a, v, 0.7)",
    "Neg Abs Sign": "f(a)",
}
