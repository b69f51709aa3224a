"""Records of random draws and dropout. A seed and an offset give every device the same numbers."""

_MASK = "ms.DropoutGenMaskExt((3, 4), 0.3, 1, 2, 'f4')"

RECORDS = {
    "Dropout": "f(a, 0.7, 1, 2)",
    "DropoutExt": "f(a, 0.3, 1, 2)",
    "FuncDropoutExt": "f(a, 0.3, True, False, 1, 2); f(a, 0.3, True, True, 1, 2)",
    "DropoutDoMaskExt DropoutGradExt": f"f(a, {_MASK}, 0.3)",
}
VALUE_RECORDS = {
    "DropoutGenMaskExt": "f((3, 4), 0.3, 1, 2, 'f4')",
    "RandExt Randn": "f((2, 3), 1, 2)",
    "RandLikeExt RandnLike": "f(a, 1, 2)",
    "UniformExt InplaceUniform InplaceNormal": "f(a, 1, 5, 1, 2)",
    "RandInt": "f(-2, 5, (2, 3), 1, 2)",
    "RandIntLike InplaceRandom": "f(a, 0, 5, 1, 2)",
    "RandpermExt RandpermV2": "f(5, 1, 2)",
    "NormalFloatFloat": "f(1, 2, (2, 3), 1, 2)",
    "NormalFloatTensor": "f(1, p, 1, 2)",
    "NormalTensorFloat InplaceExponential InplaceBernoulliScalar": "f(a, 0.5, 1, 2)",
    "NormalTensorTensor InplaceBernoulliTensor": "f(a, q, 1, 2)",
    "BernoulliExt": "f(p, 1, 2)",
    "MultinomialExt": "f(p, 2, False, 1, 2)",
    "Generator": "f(0, (np.array(1), np.array(2), np.array(4)))",
}
