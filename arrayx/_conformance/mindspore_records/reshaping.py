"""Records of views with other shapes, axes or strides."""

RECORDS = {
    "Reshape": "f(a.T, (2, -1))",
    "View": "f(a, (2, -1))",
    "ViewAs": "f(a, b.T)",
    "FlattenExt": "f(t, 1)",
    "ExpandDims ExpandDimsView": "f(a, 1)",
    "Squeeze": "f(t[:1])",
    "Transpose TransposeView": "f(t, (2, 0, 1))",
    "TransposeExtView": "f(t, 0, -1)",
    "TExt": "f(a)",
    "BroadcastTo BroadcastToView": "f(v, (2, -1))",
    "ExpandAs": "f(v, a)",
    "Diagonal DiagonalView": "f(t, 1, 2, 1)",
    "AsStrided": "f(a.copy(), (3, 2), (2, 1), 1)",
}
