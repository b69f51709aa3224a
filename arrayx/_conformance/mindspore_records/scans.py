"""Records of running sums, products and extremes."""

RECORDS = {
    "CumSum CumProd": "f(a, 1, True, True)",
    "CumsumExt Cummax CumminExt": "f(a, 1)",
}
