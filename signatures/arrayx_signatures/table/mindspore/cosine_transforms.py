"""Discrete cosine transforms. They are in double precision only if their input is."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast
from ..tensor import spectra
from ._arrays import Inexact, Rank
from ._options import Ints
from ._rows import operator
from ._spectra import Scaling, Signal, lengths_and_axes
from ._steps import distinct_axes

Type = Literal[1, 2, 3, 4]


@operator("fft.dct")
def DCT(
    x: Signal, type: Type = 2, n: int | None = None, axis: int = -1, norm: Scaling | None = None
) -> Array:
    """The discrete cosine transform along one axis. Unlike SciPy's, `norm=None` means "ortho".

    MindSpore has only that norm, and type 2. The others are as in SciPy.
    """
    return spectra.dctn(x, type, *lengths_and_axes(x, n=n, axis=axis), norm or "ortho")


@operator("fft.idct")
def IDCT(
    x: Signal, type: Type = 2, n: int | None = None, axis: int = -1, norm: Scaling | None = None
) -> Array:
    """The inverse of `DCT`."""
    return spectra.idctn(x, type, *lengths_and_axes(x, n=n, axis=axis), norm or "ortho")


@operator("fft.dctn")
def DCTN(
    x: Signal,
    type: Type = 2,
    s: Ints | None = None,
    axes: Ints | None = None,
    norm: Scaling | None = None,
) -> Array:
    """`DCT` over several axes."""
    return spectra.dctn(x, type, *lengths_and_axes(x, s=s, axes=axes), norm or "ortho")


@operator("fft.idctn")
def IDCTN(
    x: Signal,
    type: Type = 2,
    s: Ints | None = None,
    axes: Ints | None = None,
    norm: Scaling | None = None,
) -> Array:
    """The inverse of `DCTN`."""
    return spectra.idctn(x, type, *lengths_and_axes(x, s=s, axes=axes), norm or "ortho")


@operator("fft.dctn")
def FFTOrtho(
    input: Annotated[Inexact, Rank(least=1)], axes: Ints | None = None, forward: bool = True
) -> Array:
    """Scale a cosine transform of type 2 to be orthonormal. `forward=False` undoes that.

    Along each of `axes`, of length n, it divides the first element by sqrt(4n) and the others by
    sqrt(2n). As in MindSpore, None means no axes.
    """
    x: Any = at_least_single(input)
    for axis in distinct_axes("axes", axes or (), x.ndim):
        n = x.shape[axis]
        weights = numpy.where(numpy.arange(n) == 0, 4 * n, 2 * n) ** (-0.5 if forward else 0.5)
        x = x * ax.asarray(weights.astype(x.dtype).reshape(n, *[1] * (x.ndim - axis - 1)))
    return cast(x, input.dtype)
