"""Records of joining, repeating and reordering; triangles and diagonals."""

RECORDS = {
    "Concat SequenceConcat StackExt": "f((a, b), 1)",
    "Meshgrid": "f((u, v))",
    "Tile Repeat": "f(v, (2, 2))",
    "RepeatInterleaveInt": "f(a, 2, 0)",
    "RepeatInterleaveTensor": "f(a, rows[0], 1)",
    "RepeatInterleaveGrad": "f(a, [1, 0, 3], 1)",
    "ReverseV2": "f(a, (1,))",
    "Roll": "f(a, (1, -1), (0, 1))",
    "TrilExt Triu": "f(a, 1)",
    "DiagExt": "f(u, 1); f(a)",
}
