"""`cupyx.scipy.special`: SciPy's values in CuPy's loops, and the edges where they part."""

import numpy
import scipy.special
from cupy import _loops
from cupy._api import offer, public
from cupy._array import launched, local
from cupy._devices import wait
from cupy._elementwise import where
from cupy._ufuncs import ufunc

_MODULE = "cupyx.scipy.special"


def _gammasgn(x):
    return numpy.where((x == 0) | (x == -numpy.inf), 1, scipy.special.gammasgn(x))


def _xlog1py(x, y):
    # Zero wins even over a NaN in y.
    return numpy.where(x == 0, 0, x * (numpy.log(1 + y) if y.dtype.kind == "c" else numpy.log1p(y)))


def _rel_entr(x, y):
    return numpy.where((x > 0) & (y > 0), x * numpy.log(x / y), scipy.special.rel_entr(x, y))


_FORMULAS = {
    "gammaln": lambda x: numpy.where(x == -numpy.inf, x, scipy.special.gammaln(x)),
    "gammasgn": _gammasgn,
    "xlog1py": _xlog1py,
    "rel_entr": _rel_entr,
}


def _in_double(function):
    return lambda *xs: function(*(x.astype("D" if x.dtype.kind == "c" else "d") for x in xs))


_UFUNCS = {
    name: ufunc(name, loops, _in_double(_FORMULAS.get(name, getattr(scipy.special, name))), _MODULE)
    for name, loops in _loops.SPECIAL.items()
}
_UFUNCS["psi"] = _UFUNCS["digamma"]
for _name, _ufunc in _UFUNCS.items():
    offer(_MODULE, _name, _ufunc)


@public(_MODULE)
def polygamma(n, x):
    local(n), local(x)
    order = n + 1.0
    higher = (-1.0) ** order * _UFUNCS["gamma"]._apply(order) * _UFUNCS["zeta"]._apply(order, x)
    return where(n == 0, _UFUNCS["psi"]._apply(x), higher)


@public(_MODULE)
def multigammaln(a, d):
    wait()  # for the check of the domain
    return launched(scipy.special.multigammaln(local(a), d))


@public(_MODULE)
def logsumexp(a, axis=None, b=None, keepdims=False, return_sign=False):
    weights = None if b is None else local(b)
    result = scipy.special.logsumexp(local(a), axis, weights, keepdims, return_sign)
    wait()  # infinite maxima are cleared through a mask
    return tuple(map(launched, result)) if return_sign else launched(result)


@public(_MODULE)
def softmax(x, axis=None):
    return launched(scipy.special.softmax(local(x), axis))


@public(_MODULE)
def log_softmax(x, axis=None):
    return launched(scipy.special.log_softmax(local(x), axis))
