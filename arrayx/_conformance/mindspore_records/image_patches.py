"""Records of windows as channels, and back."""

RECORDS = {
    "Im2ColExt Col2ImGrad": "f(t, 2, 1, 1, 2)",
    "Col2ImExt": "f(a.T, (2, 4), 2)",
    "ExtractImagePatches": "f(t[None], 2, 2, 1, 'SAME')",
    "PixelShuffle": "f(t.T, 2)",
}
