"""Records of matrix products of quantised operands."""

_BYTES = "np.arange(-6, 6, dtype='i1').reshape(3, 4)"

RECORDS = {
    "QuantBatchMatmul": f"f({_BYTES}, {_BYTES}, v, None, w, q, True, dtype=(q / 2).dtype)",
    "QuantMatmul": f"f(m, {_BYTES}, a[:2, :2], output_dtype=(m / 2).dtype, group_sizes=(1, 2, 2))",
    "WeightQuantBatchMatmul": f"f(m, {_BYTES}, a[:2], b[:2], bias=v, antiquant_group_size=2)",
}
VALUE_RECORDS = {
    # The scale is 0.25, and the offset is 3.
    "QuantBatchMatmul": f"f({_BYTES}.T, {_BYTES}, np.array([0x603E800000]), dtype='int8')",
}
