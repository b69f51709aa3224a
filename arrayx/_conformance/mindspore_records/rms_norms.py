"""Records of RMS and fused normalisation. The saved statistics carry no derivative."""

RECORDS = {
    "RmsNorm": "f(a, v)[0]",
    "AddRmsNorm": "f(a, b, v)[::2]",
    "AddLayerNormV2": "f(a, b, v, w, additionalOut=True)[::3]",
    "RmsNormGrad": "f(b, a, u[:, None], v)",
    "AddLayerNormGrad": "f(p, a, b, u[:, None], u[::-1, None], v, a)",
}
VALUE_RECORDS = {
    "RmsNorm": "f(a, v)",
    "AddRmsNorm": "f(a, b, v)",
    "AddLayerNormV2": "f(a, b, v, w)",
}
