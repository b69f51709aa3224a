"""Records of rounding to int8."""

RECORDS = {
    "DynamicQuantExt": "f(a, q)",
    "SwiGLUDynamicQuant": "f(a, q[:2])",
    "AddRmsNormQuantV2": "f(a, b, v, q / 30, w)",
    "AddRmsNormDynamicQuant": "f(a, b, v, q, w)",
}
VALUE_RECORDS = {
    "QuantV2": "f(90 * a, q, v, True, 'FLOOR')",
    "RmsNormQuant": "f(a, v, w, q / 30, w)",
}
