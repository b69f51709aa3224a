"""Records of casts, copies, and overwriting a whole tensor."""

RECORDS = {
    "Cast": "f(a, complex)",
    "TypeAs": "f(a, v)",
    "Clone Copy Identity Contiguous": "f(a.T)",
    "InplaceCopy": "f(a, v)",
    "InplaceFillScalar": "f(a[1], 2) * a",
    "InplaceFillTensor": "f(a, s)",
    "InplaceZero": "f(a[1]) + a",
    "InplaceFillDiagonal": "f(a, 2)",
}

VALUE_RECORDS = {"InplaceStopGradient": "f(a)"}
