"""Arrays as JSON, and the cotangents. MindSpore's side imports it too, so it needs only NumPy.

A record of a call has "by", the oracle; "results", flattened; "is_tuple"; "written", the array
arguments that changed, by their place among the arrays; "gradients"; and "gradients_by".
"""

import numpy


def encoded(values, dtype=None):
    """`dtype` is the true one, if NumPy cannot hold it."""
    values = numpy.asarray(values)
    dtype = dtype or values.dtype.name
    flat = values.ravel()
    if values.dtype.kind in "fcV":
        digits = 17 if dtype in ("float64", "complex128") else 9
        flat = flat.astype(complex).view(float) if values.dtype.kind == "c" else flat.astype(float)
        flat = numpy.array([float(f"{x:.{digits}g}") for x in flat])
    return {"dtype": dtype, "shape": list(values.shape), "values": flat.tolist()}


def decoded(record, dtype=None):
    dtype = numpy.dtype(dtype or record["dtype"])
    flat = numpy.array(record["values"], float if dtype.kind in "fcV" else dtype)
    return (
        (flat.view(complex) if dtype.kind == "c" else flat).astype(dtype).reshape(record["shape"])
    )


def cotangent(place, shape, is_complex):
    """For the result at this place. Every floating dtype holds its values exactly."""
    steps = numpy.arange(numpy.prod(shape, dtype=int)).reshape(shape) + 3 * place
    real = (steps * 5 % 13 - 4.5) / 4
    return numpy.asarray(real + 1j * (steps * 3 % 7 - 2.5) / 4 if is_complex else real)


def flattened(result):
    if isinstance(result, tuple | list):
        return [leaf for part in result for leaf in flattened(part)]
    return [] if result is None else [result]
