"""Linear systems with structure. A cotangent comes from solving the adjoint system."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy
import scipy.linalg

from arrayx_signatures.core import trees
from arrayx_signatures.core.rows import ax
from arrayx_signatures.table.helpers import adjoint

from ..custom import custom_vjp
from .constants import device_of, plain


def on_host(function: Callable[..., Any], *arrays: Any) -> Any:
    """What a function of SciPy's gives for these values, on the device that they came from."""
    move = functools.partial(ax.asarray, device=device_of(arrays))
    return trees.map(move, function(*plain(arrays)))


@functools.partial(custom_vjp, nondiff_argnums=(0,))
def solution(kind: Any, b: Any, *coefficients: Any) -> Any:
    """The `x` with `A(x) = b`, for arrays of one dtype.

    `kind` has three methods, which end with the coefficients of `A`. `solve(b)` calls SciPy,
    `adjoint()` gives the kind and coefficients of the adjoint, and `pull(x, y)` gives the
    gradients of `vdot(y, A(x))`.
    """
    return on_host(kind.solve, b, *coefficients)


def _forward(kind: Any, b: Any, *coefficients: Any) -> tuple[Any, Any]:
    x = solution(kind, b, *coefficients)
    return x, (x, *coefficients)


def _backward(kind: Any, saved: Any, g: Any) -> tuple[Any, ...]:
    x, *coefficients = saved
    other, *others = kind.adjoint(*coefficients)
    y = solution(other, g, *others)
    return y, *kind.pull(x, -y, *coefficients)


solution.defvjp(_forward, _backward)


def columns(x: Any) -> Any:
    return x[:, None] if x.ndim == 1 else x


def adjoint_bands(bands: Any, above: int) -> Any:
    """The bands of the adjoint matrix, with zeros in the corners that are not used."""
    count, size = bands.shape
    padded = ax.pad(bands[::-1].conj(), ((0, 0), (count - 1 - above, above)))
    return ax.stack([padded[row, row : row + size] for row in range(count)])


def shifts(x: Any, below: int, above: int) -> list[Any]:
    """For each band, `x[i]` at each `j`, where the band holds `A[i, j]`."""
    padded = ax.pad(x, ((above, below), (0, 0)))
    return [padded[row : row + len(x)] for row in range(below + above + 1)]


@dataclass(frozen=True)
class Banded:
    """`A[i, j]` is `bands[above + i - j, j]`. `solver` takes the arguments of `solve_banded`."""

    below: int
    above: int
    solver: Callable[..., Any]

    def solve(self, b: Any, bands: Any) -> Any:
        return self.solver((self.below, self.above), bands, b)

    def adjoint(self, bands: Any) -> tuple[Any, ...]:
        return replace(self, below=self.above, above=self.below), adjoint_bands(bands, self.above)

    def pull(self, x: Any, y: Any, bands: Any) -> tuple[Any, ...]:
        x, rows = columns(x).conj(), shifts(columns(y), self.below, self.above)
        return (ax.stack([(row * x).sum(-1) for row in rows]),)


def convolved(u: Any, v: Any) -> Any:
    """The full convolutions of the columns of two matrices."""
    size = len(u) + len(v) - 1
    is_real = ax.isrealobj(u) and ax.isrealobj(v)
    there, back = (ax.fft.rfft, ax.fft.irfft) if is_real else (ax.fft.fft, ax.fft.ifft)
    padded = 1 << size.bit_length()
    return back(there(u, padded, 0) * there(v, padded, 0), padded, 0)[:size]


class Toeplitz:
    """`A[i, j]` is `diagonals[n - 1 + i - j]`."""

    def solve(self, b: Any, diagonals: Any) -> Any:
        middle = len(diagonals) // 2
        return scipy.linalg.solve_toeplitz((diagonals[middle:], diagonals[middle::-1]), b, False)

    def adjoint(self, diagonals: Any) -> tuple[Any, ...]:
        return self, diagonals[::-1].conj()

    def pull(self, x: Any, y: Any, diagonals: Any) -> tuple[Any, ...]:
        return (convolved(columns(y), columns(x)[::-1].conj()).sum(-1),)


def require_regular(name: str, values: Any, largest: Any) -> None:
    """Raise if a linear map has an eigenvalue that rounding could make of zero."""
    if (abs(values) <= 4 * numpy.finfo(values.dtype).eps * largest).any():
        raise numpy.linalg.LinAlgError(
            f"scipy.linalg.{name} has no derivative here, as its equation is singular"
        )


@dataclass(frozen=True)
class Sylvester:
    """`A(x)` is `a @ x + x @ b`. `name` is the function that an error blames."""

    name: str

    def solve(self, q: Any, a: Any, b: Any) -> Any:
        x = scipy.linalg.solve_sylvester(a, b, q)  # which perturbs a singular equation silently
        left, right = numpy.linalg.eigvals(a)[:, None], numpy.linalg.eigvals(b)
        require_regular(self.name, left + right, (abs(left) + abs(right)).max(initial=0))
        return x

    def adjoint(self, a: Any, b: Any) -> tuple[Any, ...]:
        return self, adjoint(a), adjoint(b)

    def pull(self, x: Any, y: Any, a: Any, b: Any) -> tuple[Any, ...]:
        return y @ adjoint(x), adjoint(x) @ y


@dataclass(frozen=True)
class Stein:
    """`A(x)` is `x - a @ x @ adjoint(a)`, as in the discrete Lyapunov equation."""

    name: str
    method: str | None = None

    def solve(self, q: Any, a: Any) -> Any:
        values = scipy.linalg.eigvals(a)
        require_regular(self.name, 1 - values[:, None] * values.conj(), 4)
        return scipy.linalg.solve_discrete_lyapunov(a, q, self.method)

    def adjoint(self, a: Any) -> tuple[Any, ...]:
        return self, adjoint(a)

    def pull(self, x: Any, y: Any, a: Any) -> tuple[Any, ...]:
        return (-y @ a @ adjoint(x) - adjoint(y) @ a @ x,)
