from collections.abc import Iterator
from typing import Any, Protocol

import numpy
from numpy.typing import ArrayLike as ArrayLike
from numpy.typing import DTypeLike as DTypeLike
from numpy.typing import NBitBase as NBitBase
from typing_extensions import TypeVar

from . import ndarray

__all__ = ["ArrayLike", "DTypeLike", "NBitBase", "NDArray"]

_Scalar = TypeVar("_Scalar", bound=numpy.generic, covariant=True, default=Any)

# arrayx's array is not NumPy's class, so NumPy's alias would refuse it. As a protocol this accepts
# both; as their subclass it can be passed wherever either is wanted. It satisfies another protocol,
# such as `Iterable` or `ArrayLike`, only by the members that it declares itself.
class NDArray(  # type: ignore[misc]
    ndarray, numpy.ndarray[Any, numpy.dtype[_Scalar]], Protocol[_Scalar]
):
    @property
    def dtype(self) -> numpy.dtype[_Scalar]: ...  # type: ignore[override]
    def __array__(self) -> numpy.ndarray[Any, numpy.dtype[_Scalar]]: ...  # type: ignore[override]
    def __abs__(self) -> Any: ...
    def __add__(self, other: Any, /) -> Any: ...
    def __radd__(self, other: Any, /) -> Any: ...
    def __float__(self) -> float: ...
    def __int__(self) -> int: ...
    def __iter__(self) -> Iterator[Any]: ...
    def __len__(self) -> int: ...
    def __contains__(self, value: object, /) -> bool: ...
    def __getitem__(self, key: Any, /) -> Any: ...
    def __setitem__(self, key: Any, value: Any, /) -> None: ...
