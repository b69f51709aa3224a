"""Records of comparisons, and of tests of values."""

VALUE_RECORDS = {
    "Equal NotEqual Less LessEqual Greater GreaterEqual EqualExt": "f(a, a); f(a, v)",
    "NeScalar GreaterEqualScalar": "f(i, 2)",
    "IsClose": "f(a, b, 1.5)",
    "IsFinite IsInf IsNegInf": "f(np.where(mask, a + holes, -np.inf))",
}
