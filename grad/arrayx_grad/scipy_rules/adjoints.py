"""The rule for a constant linear map that SciPy applies, given its adjoint."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy

from arrayx_signatures.core.rows import ax

from ..custom import custom_vjp
from .constants import plain

Function = Callable[[Any], Any]


@dataclass(frozen=True)
class LinearMap:
    """A constant map that keeps a dtype, as two functions of NumPy's arrays."""

    apply: Function
    adjoint: Function

    def __call__(self, x: Any) -> Any:
        return _mapped(self.apply, self, x)

    def slope(self, x: Any) -> Any:
        """Zeros that have the derivatives of `self(x)`, and cost no call of a square map."""
        return _mapped(numpy.zeros_like, self, x)

    @property
    def H(self) -> LinearMap:
        return LinearMap(self.adjoint, self.apply)

    @property
    def T(self) -> LinearMap:
        return LinearMap(on_conjugates(self.adjoint), on_conjugates(self.apply))


@functools.partial(custom_vjp, nondiff_argnums=(0, 1))
def _mapped(value: Function, linear: LinearMap, x: Any) -> Any:
    return ax.asarray(value(plain(x)), x.dtype, device=x.device)


_mapped.defvjp(
    lambda value, linear, x: (_mapped(value, linear, x), None),
    lambda value, linear, _, g: (linear.H(g),),
)


def on_conjugates(function: Function) -> Function:
    return lambda x: function(x.conj()).conj()
