"""Records of distinct elements and histograms."""

VALUE_RECORDS = {
    "Unique2": "f(v[i], True, True, True)",
    "UniqueDim UniqueConsecutive": "f(a[np.sort(i)], True, True, 0)",
    "BincountExt": "f(i + 1); f(i + 1, v, 5)",
    "HistcExt": "f(a, 3); f(a, 4, -1, 1)",
}
