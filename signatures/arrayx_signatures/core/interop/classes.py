"""Python classes that stand in for NumPy's in `isinstance`."""

from typing import Any


class CountsNumpys(type):
    """Metaclass of a class whose isinstance checks also accept instances of `_numpys`."""

    _numpys: Any

    def __instancecheck__(cls, instance: object) -> bool:
        return issubclass(type(instance), cls)

    def __subclasscheck__(cls, kind: type) -> bool:
        return super().__subclasscheck__(kind) or issubclass(kind, vars(cls).get("_numpys", ()))
