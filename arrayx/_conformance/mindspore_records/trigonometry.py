"""Records of circular, hyperbolic and error functions."""

RECORDS = {
    "Sin Cos Sinc AtanExt Sinh Cosh Tanh InplaceTanh AsinhExt Erf Erfc": "f(a)",
    "Tan AsinExt AcosExt Atanh Erfinv InplaceErfinv": "f(p)",
    "AcoshExt": "f(p + 1)",
    "Atan2Ext Polar TanhGrad": "f(p, a)",
}
