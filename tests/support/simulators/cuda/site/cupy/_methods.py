"""Gives the array its operators, and the methods that other modules implement."""

import numpy

from cupy import _copies, _dlpack, _elementwise, _indexing, _manipulation, _products, _reductions
from cupy import _sorting as _sorts
from cupy._api import PUBLIC, entry
from cupy._array import download, launched, local, ndarray
from cupy._ufuncs import UFUNCS


def _spread(arguments):
    """Both `f(2, 3)` and `f((2, 3))`."""
    single = len(arguments) == 1 and not isinstance(arguments[0], int | numpy.integer)
    return arguments[0] if single else arguments


def _reshape(self, *shape, order="C", copy=None):
    return _manipulation.reshape(self, _spread(shape), order, copy=copy)


def _sort(self, axis=-1, kind=None):
    if not local(self).flags.c_contiguous:
        raise NotImplementedError("Sorting non-contiguous array is not supported.")
    self._a[...] = _sorts.sort(self, axis, kind)._a


def _position(function):
    # The methods take `out` before `dtype`; the functions, after.
    def method(self, axis=None, out=None, dtype=None, keepdims=False):
        return function(self, axis, dtype, out, keepdims)

    return method


def _conj(self):
    return UFUNCS["conjugate"]._apply(self) if self._a.dtype.kind == "c" else self


_METHODS = {
    "__dlpack__": _dlpack.export,
    "__dlpack_device__": _dlpack.device_of,
    "argmax": _position(_reductions.argmax),
    "argmin": _position(_reductions.argmin),
    "astype": _copies.astype,
    "clip": lambda self, min=None, max=None, out=None: _elementwise.clip(self, min, max, out),
    "conj": _conj,
    "conjugate": _conj,
    "copy": lambda self, order="C": _copies.copy(self, order),
    "dot": _products.dot,
    "fill": _copies.fill,
    "flatten": lambda self, order="C": launched(local(self).ravel(order)),
    "reshape": _reshape,
    "round": _elementwise.around,
    "sort": _sort,
    "take": _indexing.take,
    "transpose": lambda self, *axes: _manipulation.transpose(self, _spread(axes) or None),
}
for _module, _names in {
    _reductions: "sum prod max min any all mean var std cumsum cumprod",
    _manipulation: "ravel squeeze swapaxes diagonal",
    _sorts: "argsort nonzero searchsorted",
}.items():
    _METHODS |= {name: getattr(_module, name) for name in _names.split()}
for _name, _function in _METHODS.items():
    setattr(ndarray, _name, entry(f"cupy.ndarray.{_name}", _function))


def _add_operator(word, name, reflected=True, in_place=True):
    apply = UFUNCS[name]._apply
    setattr(ndarray, f"__{word}__", lambda *operands: apply(*operands))
    if reflected:
        setattr(ndarray, f"__r{word}__", lambda self, other: apply(other, self))
    if in_place:
        setattr(ndarray, f"__i{word}__", lambda self, other: apply(self, other, self))


for _pair in (
    "add=add sub=subtract mul=multiply truediv=true_divide floordiv=floor_divide mod=remainder "
    "pow=power and=bitwise_and or=bitwise_or xor=bitwise_xor lshift=left_shift rshift=right_shift"
).split():
    _add_operator(*_pair.split("="))
for _pair in (
    "eq=equal ne=not_equal lt=less le=less_equal gt=greater ge=greater_equal neg=negative "
    "pos=positive abs=absolute invert=invert"
).split():
    _add_operator(*_pair.split("="), reflected=False, in_place=False)
_add_operator("divmod", "divmod", in_place=False)

_FAST_POWERS = {(int, 2): "square", (float, 2): "square", (float, 0.5): "sqrt"}
_FAST_POWERS[float, -1] = "reciprocal"


def _pow(self, other):
    name = _FAST_POWERS.get((type(other), other)) if type(other) in (int, float) else None
    if name is None:
        return UFUNCS["power"]._apply(self, other)
    return UFUNCS[name]._apply(self, dtype=numpy.result_type(self._a.dtype, other))


def _array_ufunc(self, ufunc, method, *inputs, **keywords):
    function = getattr(PUBLIC["cupy"].get(ufunc.__name__), method, None)
    return NotImplemented if function is None else function(*inputs, **keywords)


def _array_function(self, function, types, args, keywords):
    own = PUBLIC[function.__module__.replace("numpy", "cupy")].get(function.__name__)
    return NotImplemented if own is None else own(*args, **keywords)


ndarray.__pow__ = _pow
ndarray.__matmul__ = numpy.errstate(all="ignore")(_products.matmul)
ndarray.__getitem__ = _indexing.getitem
ndarray.__setitem__ = _indexing.setitem
ndarray.__array_ufunc__ = _array_ufunc
ndarray.__array_function__ = _array_function
ndarray.__copy__ = ndarray.copy
ndarray.__bool__ = lambda self: bool(download(self))
ndarray.__int__ = lambda self: int(download(self))
ndarray.__float__ = lambda self: float(download(self))
ndarray.__complex__ = lambda self: complex(download(self))
