"""Records of sums, products and quotients."""

RECORDS = {
    "Add": "f(a, v)",
    "AddExt InplaceAddExt": "f(a, v, 2)",
}
