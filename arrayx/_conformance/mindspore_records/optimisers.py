"""Records of optimisers' steps, assignments and hooks."""

RECORDS = {
    "Assign AssignAdd AssignSub": "f(a, b)",
    "AdamW": "f(v, w, q, q * q, up, 2, 0.1, 0.9, 0.99, 0.1, 1e-3, True)",
    "ApplyAdamW": "f(v, w, q, 0.9, 0.99, 0.1, 0.1, 0.9, 0.99, 1e-3, up)",
    "AdamWeightDecay": "f(v, w, q, 0.1, 0.9, 0.99, 1e-3, 0.1, up)",
    "ApplyCamePart2": "f(a, p.sum(1), p.sum(0), p.sum(), u * u, q, 0.9)",
    "ApplyCamePart3": "f(a, b, 1e-3, 0.9, 0.5, 3 * p.sum(), None, True)",
    "ApplyCamePart4": "f(a, b, u * u, q, 0.1, 0.1, 0.9, None, p.sum(1), p.sum(0), p.sum())",
    "CellBackwardHook": "f((a, v))",
    "CustomExt": "f((lambda x, y: x * y, a, v))",
}
VALUE_RECORDS = {"AllFinite": "f((a, v)); f((a, b + holes))"}
