"""Records of batch norms. Statistics have no derivative of their own."""

_RUNNING = "np.zeros(4), np.ones(4)"
_SAVED = "a.mean(0), a.var(0)"

RECORDS = {
    "BatchNorm BatchNormExt BatchNormWithActivation": f"f(a, v, w, {_RUNNING}, True)[0]",
    "BatchNormWithAddAndActivation": f"f(a, v, w, {_RUNNING}, b)[0]",
    "BatchNormGrad": f"f(b, a, v, {_SAVED}, v, True)",
    "BatchNormGradGrad": f"f(a, b, v, {_SAVED}, b, v, v, True)",
    "BatchNormGradWithActivation BatchNormGradWithAddAndActivation": (
        f"f(b, a, v, {_SAVED}, v, v, a, True)"
    ),
    "BatchNormGradExt": "f(b, a, v, None, None, a.mean(0), 1 / a.std(0), True)",
    "BatchNormStats": "f(t, 1e-5)",
    "BatchNormGatherStatsWithCounts": "f(a, a, p, counts=[2, 3, 4])",
    "BatchNormElemt": "f(a, v, v, v, q)",
    "BatchNormReduceGrad": "f(b, a, v, q, v, True, True, False)",
    "BatchNormElemtGrad": "f(b, a, v, q, v, v, q, [3])",
}

VALUE_RECORDS = {
    "BatchNorm BatchNormExt": "(*f(a, v, v, w, q, True), w, q)",
    "BatchNormGatherStatsWithCounts": "(*f(a, a, p, v, q, counts=[2, 3, 4]), v, q)",
}
