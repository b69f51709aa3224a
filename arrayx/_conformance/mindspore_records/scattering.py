"""Records of writing elements by index.

Those that assign name no place twice, since MindSpore's gradient there is not a derivative.
"""

RECORDS = {
    "Scatter": "f(a, 0, rows, b); f(a, 1, rows, b, 'multiply')",
    "InplaceScatterSrc": "f(a, 0, rows, b)",
    "ScatterAddExt InplaceScatterAdd": "f(a, 1, rows, b)",
    "InplaceScatterSrcReduce": "f(a, 1, rows, b, 'multiply')",
    "ScatterValue InplaceScatterValue": "f(a, 1, rows, 2)",
    "InplaceScatterValueReduce": "f(a, 1, rows, 2, 'multiply')",
    "TensorScatterElements": "f(a, rows, v[None])",
    "IndexAddExt InplaceIndexAddExt": "f(a, 1, i, b, 2)",
    "IndexFillScalar": "f(a, 1, i, 2)",
    "IndexFillTensor": "f(a, 1, i, s)",
    "InplaceIndexPut InnerInplaceIndexPut": "f(a, (i[:2],), v); f(u, (i,), v, True)",
    "InplacePut": "f(a, i[1:], u); f(a, i, v, True)",
}

VALUE_RECORDS = {"Scatter": "f(a, 1, rows, b)"}
