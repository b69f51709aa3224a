"""Records of sorting, choosing by rank and searching."""

RECORDS = {
    "SortExt MedianDim": "f(a, 0, True)",
    "TopkExt Kthvalue": "f(a, 2)",
    "MedianExt": "f(a)",
}
VALUE_RECORDS = {
    "ArgSort": "f(a)",
    "SearchSorted": "f(up, a); f(a, b, np.argsort(a))",
}
