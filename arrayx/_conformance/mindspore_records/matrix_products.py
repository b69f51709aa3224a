"""Records of products of vectors and matrices."""

RECORDS = {
    "MatMul BatchMatMul": "f(a, b, True)",
    "MatMulExt Mm": "f(m, a)",
    "BatchMatMulExt": "f(stack, stack)",
    "Mv": "f(a, v)",
    "Dot Outer": "f(v, w)",
    "Addmm InplaceAddmm": "f(b, m, a, 0.5, 2)",
    "Addmv": "f(u, a, v, 0.5, 2)",
    "Addbmm Baddbmm": "f(u, stack, stack, 0.5, 2)",
    "EinsumExt": "f('ij,kj->ik', (a, b))",
    "Cross": "f(m, n)",
    "Correlate": "f(long, u, 'same')",
}
