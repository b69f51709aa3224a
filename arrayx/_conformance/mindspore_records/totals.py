"""Records of sums, products and moments over axes."""

RECORDS = {
    "ReduceSum ReduceMean ReduceProd SumExt MeanExt ProdExt LogSumExp": "f(a, 1)",
    "Nansum": "f(a + holes, 0)",
    "Var Std VarMean StdMean ReduceStd": "f(a, 1)",
    "TraceV2": "f(t, 1)",
    "TraceV2Grad": "f(u, (2, 2, 3))",
    "TraceExt": "f(a)",
}
