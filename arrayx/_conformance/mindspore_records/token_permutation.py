"""Records of moving tokens to their experts and back."""

_PLACES, _PROBS = "[2, 0, 3, 1]", "q.reshape(2, 2)"

RECORDS = {
    "MoeTokenPermute": "f(a, [[0, 1], [1, 2], [1, 0]], 5)",
    "MoeTokenPermuteGrad": f"f(a, {_PLACES}, 2)",
    "MoeTokenUnpermute": f"f(a, {_PLACES}, {_PROBS}); f(a, [1, 0, 1], u[None], True, (2, 4))",
    "InnerMoeTokenUnpermute": f"f(a.T, {_PLACES})",
    "MoeTokenUnpermuteGrad": f"f(a, b[:2], {_PLACES}, {_PROBS})",
}
