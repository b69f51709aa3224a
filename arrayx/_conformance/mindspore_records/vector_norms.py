"""Records of lengths of vectors, and of distances between them."""

RECORDS = {
    "Norm LinalgVectorNorm LpNormV2": "f(v); f(a, 3, 1)",
    "Cdist": "f(a, b); f(a, b, np.inf)",
    "CdistGrad": "f(m, a, b, ms.Cdist(a, b))",
}
