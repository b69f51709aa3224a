"""Records of quotients and remainders."""

RECORDS = {
    "Div InplaceDiv FloorDiv InplaceFloorDivide": "f(a, q)",
    "Divs InplaceDivs FloorDivScalar InplaceFloorDivides": "f(a, 0.3)",
    "DivMod InplaceDivMod": "f(a, q); f(a, q, 'trunc')",
    "DivMods InplaceDivMods": "f(a, 0.3); f(a, 0.3, 'floor')",
    "FmodTensor RemainderTensorTensor InplaceRemainderTensorTensor": "f(a, q)",
    "FmodScalar RemainderTensorScalar InplaceRemainderTensorScalar": "f(a, 0.3)",
    "RemainderScalarTensor": "f(2.5, q)",
}

VALUE_RECORDS = {
    "DivMod": "f(i + 3, i, 'floor'); f(i + 3, -i - 2, 'trunc')",
    "FloorDiv": "f(a.astype('f4'), q.astype('f4'))",
}
