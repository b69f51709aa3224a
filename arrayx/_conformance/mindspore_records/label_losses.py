"""Records of losses for class labels. Weights and saved outputs have no derivative."""

_LABELS, _PIXELS, _WEIGHTS = "[3, -100, 0]", "[[[0, 2, 2, 1]], [[1, 1, 0, 2]]]", "[1.0, 2.0, 3.0]"

RECORDS = {
    "NLLLoss": f"f(m, [2, -100, 0], {_WEIGHTS})",
    "NLLLossGrad": f"f(m, s, [2, -100, 0], {_WEIGHTS}, q[0])",
    "NLLLoss2d": f"f(t[:, :, None], {_PIXELS}, {_WEIGHTS})",
    "NLLLoss2dGrad": f"f(s, t[:, :, None], {_PIXELS}, {_WEIGHTS}, 'mean', 1, q[0])",
    "CrossEntropyLoss": f"f(a, {_LABELS}, None, 'mean', -100, 0.1, 0.5, True)[::2]",
    "CrossEntropyLossGrad": f"f(s, -p, {_LABELS}, None, u, u, 'mean', -100, 0.1, 0.5)",
}
