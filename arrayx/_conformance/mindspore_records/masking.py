"""Records of choosing, filling and finding by a mask."""

RECORDS = {
    "Select SelectV2": "f(mask, a, v)",
    "MaskedFill InplaceMaskedFillTensor": "f(a, mask, s)",
    "InplaceMaskedFillScalar": "f(a, mask, 2)",
    "MaskedScatter": "f(a, mask, b)",
    "MaskedSelect": "f(v, mask)",
    "MaskedSelectGrad": "f(mask, mask, b.ravel())",
}

VALUE_RECORDS = {"NonZero InnerNonZero NonZeroExt": "f(a > 0)"}
