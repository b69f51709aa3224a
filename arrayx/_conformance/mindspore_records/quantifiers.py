"""Records of whether all or any elements are other than zero, and how many are."""

VALUE_RECORDS = {
    "ReduceAll ReduceAny AnyExt CountNonZero": "f(a > 0, 0)",
    "Any": "f(a > 0)",
}
