"""Any matrix or `LinearOperator`, as a product that keeps a derivative."""

from __future__ import annotations

import functools
from typing import Any

import numpy
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import arrayx as ax
from arrayx_grad.scipy_rules.adjoints import Function, on_conjugates
from arrayx_grad.scipy_rules.constants import Callback, allowing_buffers, is_differentiated, plain
from arrayx_grad.scipy_rules.sparse_products import snapshot_of
from arrayx_signatures.core._native import as_constants, is_special
from arrayx_signatures.core.rewriting._detours import routed

from ..sparse.arithmetic import matmul
from ..twins import twin

_OF_A_MATRIX = type(aslinearoperator(numpy.eye(1)))


class Operator(LinearOperator):  # type: ignore[misc]
    """One of SciPy's operators whose products are never converted to NumPy.

    It cannot know whether its functions close over a derivative, so it also serves where none is.
    """

    def __init__(
        self, shape: Any, dtype: Any, product: Function, adjoint: Function, matrix: Any = None
    ) -> None:
        super().__init__(dtype, shape)
        self._product, self._adjoint_product, self._matrix = product, adjoint, matrix

    def dot(self, x: Any) -> Any:
        if isinstance(x, LinearOperator):
            right = as_operator(x)
            return Operator(
                (self.shape[0], x.shape[1]),
                numpy.result_type(self.dtype, x.dtype),
                lambda v: self.dot(right.dot(v)),
                lambda v: right.H.dot(self.H.dot(v)),
            )
        if _is_scalar(x):
            dtype = ax.result_type(self.dtype, x)
            return Operator(
                self.shape, dtype, lambda v: x * self.dot(v), lambda v: ax.conj(x) * self.H.dot(v)
            )
        x = x if hasattr(x, "shape") else _array(x)
        if x.ndim not in (1, 2) or x.shape[0] != self.shape[1]:
            raise ValueError(f"dimension mismatch: {self.shape}, {x.shape}")
        return _array(self._product(x)).reshape(self.shape[0], *x.shape[1:])

    matvec = matmat = _matvec = _matmat = dot

    def rmatvec(self, x: Any) -> Any:
        return self.H.dot(x)

    rmatmat = _rmatvec = _rmatmat = rmatvec

    def __rmul__(self, x: Any) -> Any:
        if isinstance(x, LinearOperator):
            return as_operator(x).dot(self)
        return self.dot(x) if _is_scalar(x) else self.T.dot(_array(x).T).T

    def __truediv__(self, x: Any) -> Any:
        return self.dot(1 / x)

    def __neg__(self) -> Any:
        return self.dot(-1)

    def __add__(self, x: Any) -> Any:
        if not isinstance(x, LinearOperator):
            return NotImplemented
        if x.shape != self.shape:
            raise ValueError(f"cannot add operators of shapes {self.shape} and {x.shape}")
        other = as_operator(x)
        return Operator(
            self.shape,
            numpy.result_type(self.dtype, x.dtype),
            lambda v: self.dot(v) + other.dot(v),
            lambda v: self.H.dot(v) + other.H.dot(v),
        )

    def _adjoint(self) -> Operator:
        return Operator(self.shape[::-1], self.dtype, self._adjoint_product, self._product)

    def _transpose(self) -> Operator:
        products = map(on_conjugates, (self._adjoint_product, self._product))
        return Operator(self.shape[::-1], self.dtype, *products)

    def beside(self, x: Any) -> Any:
        """One of our arrays, on the matrix's device if it has one."""
        held = self._matrix.data if issparse(self._matrix) else self._matrix
        device = getattr(held, "device", "cpu")
        return ax.asarray(x) if str(device) == "cpu" else ax.asarray(x, device=device)

    def has_derivative(self) -> bool:
        if self._matrix is not None:
            return is_differentiated(self._matrix)
        probe = Callback(self.dot)
        probe(numpy.ones(self.shape[1], numpy.promote_types(self.dtype, numpy.float32)))
        return probe.is_differentiated

    def constant(self) -> Any:
        """What to give SciPy. No transform sees its products."""
        if self._matrix is not None:
            return plain(self._matrix)
        products = Callback(self.dot).constant, Callback(self.rmatvec).constant
        return LinearOperator(self.shape, *products, dtype=self.dtype)

    def frozen(self, dtype: Any = float, is_checked: bool = True) -> Any:
        """Like `constant`, for the backward pass. By then a closure may hold other values."""
        if self._matrix is not None:
            matrix = plain(self._matrix)
            return snapshot_of(matrix.tocsr()).matrix if issparse(matrix) else matrix.copy()
        dtype = numpy.result_type(self.dtype, dtype)
        x = numpy.cos(numpy.arange(self.shape[1])).astype(dtype)
        try:
            y, pull = as_constants(ax.vjp, self.dot, x)
        except (TypeError, ValueError, RuntimeError):  # such as compiled code, or a plain buffer
            return _while_unchanged(self.constant(), x) if is_checked else self.constant()
        push = functools.cache(lambda: ax.vjp(lambda g: pull(g)[0], y)[1])
        products = (lambda v: push()(v.ravel() + 0 * x)[0], lambda g: pull(g.ravel() + 0 * y)[0])
        return LinearOperator(self.shape, *[Callback(f).constant for f in products], dtype=dtype)


def _while_unchanged(operator: Any, x: Any) -> Any:
    before = operator.matvec(x).copy()

    def checked(product: Function, v: Any) -> Any:
        if abs(operator.matvec(x) - before).max() > 1e-10 * abs(before).max():
            raise ValueError("a LinearOperator changed before its derivative was taken")
        return product(v.ravel())

    products = [functools.partial(checked, f) for f in (operator.matvec, operator.rmatvec)]
    return LinearOperator(operator.shape, *products, dtype=operator.dtype)


def _array(value: Any) -> Any:
    array = ax.asarray(value)
    return array if is_special(array) else numpy.asarray(array)


def _is_scalar(value: Any) -> bool:
    return numpy.isscalar(value) or getattr(value, "ndim", None) == 0


def _by_columns(function: Function) -> Function:
    return lambda x: function(x) if x.ndim == 1 else ax.stack([function(v) for v in x.T], 1)


def _undefined(x: Any) -> Any:
    raise NotImplementedError("rmatvec is not defined")


def as_operator(A: Any) -> Operator:
    if isinstance(A, Operator):
        return A
    if type(A) is _OF_A_MATRIX:
        A = A.A
    elif hasattr(A, "matvec"):
        # A subclass defines these, and the public methods convert what they give.
        matvec, rmatvec = [
            getattr(A, f"_{name}", getattr(A, name, _undefined)) for name in ("matvec", "rmatvec")
        ]
        return _from_functions(A.shape, matvec, rmatvec, dtype=getattr(A, "dtype", None))
    times = matmul if issparse(A) else ax.matmul
    A = A if issparse(A) else _array(ax.atleast_2d(A))
    adjoint = on_conjugates(lambda g: times(A.T, g))
    return Operator(A.shape, A.dtype, functools.partial(times, A), adjoint, A)


def _declare(name: str) -> None:
    @twin(f"sparse.linalg.LinearOperator.{name}")
    def method(*args: Any, **kwargs: Any) -> Any:
        operator = as_operator(args[0])
        return getattr(operator, "dot" if "mul" in name else name)(*args[1:], *kwargs.values())


twin("sparse.linalg.aslinearoperator")(as_operator)
for _name in "__matmul__ __mul__ dot matmat matvec rmatvec".split():
    _declare(_name)


@twin(
    "sparse.linalg.LinearOperator",
    calls_back=True,
    limits="A sum or a product of operators keeps a derivative if its first was made by this call "
    "inside the transform.",
)
def _linear_operator(shape: Any, *args: Any, **kwargs: Any) -> Any:
    is_usual = len(shape) == 2 and "xp" not in kwargs
    return (_from_functions if is_usual else LinearOperator)(shape, *args, **kwargs)


def _from_functions(
    shape: Any,
    matvec: Function,
    rmatvec: Function | None = None,
    matmat: Function | None = None,
    dtype: Any = None,
    rmatmat: Function | None = None,
) -> Operator:
    def product(of_vector: Function | None, of_matrix: Function | None, x: Any) -> Any:
        if x.ndim == 2 and of_matrix:
            return routed(of_matrix)(x)
        of_vector = routed(of_vector or _undefined)
        return _by_columns(functools.partial(allowing_buffers, of_vector))(x)

    if dtype is None:
        dtype = numpy.asarray(Callback(matvec).constant(numpy.zeros(shape[1], "float32"))).dtype
    forward = functools.partial(product, matvec, matmat)
    return Operator(shape, dtype, forward, functools.partial(product, rmatvec, rmatmat))
