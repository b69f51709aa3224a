"""Records of picking elements by index."""

RECORDS = {
    "Gather": "f(a, i, 1); f(t, i.reshape(2, 2), 2, 1)",
    "GatherD": "f(a, 0, rows)",
    "GatherDGradV2": "f(mask, 0, rows, v[None])",
    "IndexSelect": "f(a, 0, i)",
    "Take": "f(a, rows)",
    "Index InnerIndex": "f(a, (rows, i)); f(a, (mask,))",
}

VALUE_RECORDS = {"OneHot OneHotExt": "f(i, 3, s, v[0], 0)"}
