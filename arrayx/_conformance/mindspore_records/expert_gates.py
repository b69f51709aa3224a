"""Records of choosing experts, and of giving out their seats."""

_CHOICES = "np.argsort(t, stable=True)[..., :2]"
_REPLICAS = "[1, 2, 0, 2], np.arange(8).reshape(4, 2)"

RECORDS = {
    "MoeGatingTopKSoftmax": "f(a, mask[:, 0], 2)",
    "GroupTopk": "f(a, np.arange(4), 2, 1, 2)",
    "FusedAddTopKDiv": f"f(a, q, 2, 1, 2, 2, 0, True, 2.5, {_REPLICAS}, True)",
}
VALUE_RECORDS = {
    "TopKRouter": f"f({_CHOICES}, 2, 4, 1)",
    "TopPRouter": f"f({_CHOICES}, 2, 4, 0, 0.9, p.reshape(2, 3, 2))",
}
