"""A stand-in for CuPy. The private modules register its names, which are served on first use."""

import numpy as _numpy

from cupy import (  # noqa: F401
    _api,
    _creation,
    _cublas,
    _dlpack,
    _fft,
    _indexing,
    _linalg,
    _manipulation,
    _methods,
    _products,
    _raw,
    _reductions,
    _sorting,
    cuda,
    fft,
    linalg,
)

for _name in (
    "bool_ int8 int16 int32 int64 uint8 uint16 uint32 uint64 intp float16 float32 float64 "
    "complex64 complex128 dtype finfo iinfo promote_types inf nan pi newaxis"
).split():
    _api.offer("cupy", _name, getattr(_numpy, _name))
_api.offer("cupy", "__version__", "14.2.0")

__getattr__, __dir__ = _api.exports(__name__)
