"""Records of factors and inverses of matrices, and of linear systems."""

RECORDS = {
    "Cholesky": "f(m + m.T + 2 * I)",
    "CholeskyInverse MatrixInverseExt": "f(m + I)",
    "Qr LinalgQr": "[x * x for x in f(a.T)]",
    "Svd": "[x * x for x in f(a)]",
    "Eig": "[abs(x) for x in f(m + m.T, True)]",
    "SolveTriangular": "f(m + I, u, 1)",
    "TriangularSolve": "f(a, m + I)",
    "LstsqV2": "f(a.T, v)",
}
VALUE_RECORDS = {"LstsqV2": "f(a.T, b.T, 'gelsd')"}
