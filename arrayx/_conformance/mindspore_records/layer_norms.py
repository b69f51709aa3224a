"""Records of layer and group norms. Statistics have no derivative of their own."""

_GROUPS = "a.reshape(3, 2, 2)"

RECORDS = {
    "LayerNorm LayerNormV3": "f(a, v, w)[0]",
    "LayerNormExt": "f(a, (4,), v, w)[0]",
    "GroupNorm": "f(t.mT, 2, v, w)[0]",
    "LayerNormGrad": "f(a, b, a.var(1), a.mean(1), v)",
    "LayerNormGradGrad": "f(a, b, a.var(1), a.mean(1), v, b, v, v)",
    "LayerNormGradV3": "f(a, b, 1 / a.std(1), a.mean(1), v)",
    "LayerNormGradExt": "f(b, a, (4,), a.mean(1), 1 / a.std(1), v, v)",
    "GroupNormGrad": f"f(b, a, {_GROUPS}.mean(2), ({_GROUPS}.var(2) + 0.1) ** -0.5, v, 2)",
}
