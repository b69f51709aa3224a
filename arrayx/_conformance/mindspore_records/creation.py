"""Records of new tensors."""

RECORDS = {"FillTensor": "f((2, 3), s)"}

VALUE_RECORDS = {
    "Empty": "f((2, 3))[:0]",
    "EmptyLike": "f(a)[:0]",
    "NewEmpty": "f(a, (2, 3), 'int32')[:0]",
    "Zeros Ones": "f((2, 3))",
    "ZerosLikeExt OnesLikeExt": "f(a)",
    "NewZeros NewOnes": "f(a, (2,), 'int32')",
    "FillScalar": "f((2, 3), 1.5)",
    "FullLike": "f(a, 2)",
    "NewFull": "f(a, (2,), 2)",
    "Eye": "f(2, 3, 'float32')",
    "ScalarToTensor": "f(1.5)",
    "TupleToTensor": "f((1, 2))",
    "Arange Range": "f(1, 9, 3); f(0.0, 1.0, 0.25)",
    "LinSpaceExt": "f(0, 2, 5)",
}
