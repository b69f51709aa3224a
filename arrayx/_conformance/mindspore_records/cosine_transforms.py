"""Records of discrete cosine transforms."""

RECORDS = {
    "DCT IDCT DCTN IDCTN": "f(m)",
    "FFTOrtho": "f(a, (0, 1))",
}
