"""Records of the largest and smallest elements."""

RECORDS = {
    "Max Min": "f(a)",
    "ReduceMax ReduceMin MaxDim MinDim ArgMaxWithValue ArgMinWithValue": "f(a, 1)",
}
VALUE_RECORDS = {"ArgMaxExt ArgMinExt Argmax Argmin": "f(a, 0)"}
