"""Records of powers, roots, exponentials and logarithms."""

RECORDS = {
    "Pow": "f(p, v); f(a, i)",
    "PowScalarTensor XLogYScalarSelf": "f(1.5, p)",
    "PowTensorScalar XLogYScalarOther": "f(a, 3)",
    "Square Exp Exp2 Expm1 InplaceExp": "f(a)",
    "Sqrt Rsqrt Reciprocal Log Log2 Log10 Log1p InplaceLog": "f(p)",
    "LogAddExp LogAddExp2 Xlogy": "f(a, q)",
}

VALUE_RECORDS = {"Pow": "f(i - 1, i[::-1])"}
