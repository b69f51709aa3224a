"""Records of truth values, bits and common divisors."""

VALUE_RECORDS = {
    "LogicalAnd LogicalOr LogicalXor": "f(mask, i)",
    "LogicalNot BitwiseNot": "f(mask); f(i)",
    "BitwiseAndTensor BitwiseOrTensor BitwiseXorTensor Gcd": "f(i, rows + 4)",
    "BitwiseAndScalar BitwiseOrScalar BitwiseXorScalar": "f(i, 6)",
}
