"""How an operator is declared, and what every call of one goes through.

    @operator("clip")
    def Hardtanh(input: Floats, min_val: Real = -1, max_val: Real = 1) -> Array:

The annotations check and convert the arguments before the body runs, as `_annotations` says. An
error from the body gets the operator's name, so bodies leave it out and twins can share them.
"""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, Unpack

import numpy
from numpy.exceptions import AxisError

from ...core._native import Op, carries_derivative, is_arrayx, leaves_in, ndarray, owner_of
from ...core.nested import map_leaves
from ...core.rows import Labels, Namespace, ax
from ._annotations import REQUIRED, parameter_for
from ._arrays import is_array, target, targets

P = ParamSpec("P")
R = TypeVar("R")

# In MindSpore, `out` and `device` are parameters like any other.
_rows = Namespace("mindspore.", None, fuses=True, labels={"first_out": -1, "takes_device": False})

_GIVEN = "\nIt was given "

# The most specific come first.
_ERRORS = (
    AxisError,
    numpy.linalg.LinAlgError,
    ValueError,
    TypeError,
    IndexError,
    OverflowError,
    NotImplementedError,
)


def operator(counterpart: str, /, **labels: Unpack[Labels]) -> Callable[[Callable[P, R]], Op[P, R]]:
    """Declare an operator. `counterpart` names arrayx's usual functions for the same job.

    A result is new memory, unless the operator has a `Target` or the label `view_of`.
    """

    def declare(body: Callable[P, R]) -> Op[P, R]:
        call = _Call(body)
        labels["counterpart"] = counterpart
        if call.written:
            labels.setdefault("writes", call.written[0])
        call.may_alias = bool(call.written or labels.get("view_of"))

        @functools.wraps(body)
        def checked(*args: P.args, **kwargs: P.kwargs) -> R:
            return call.run(args, kwargs)

        op = _rows.composite(**labels)(checked)
        op.__doc__ = call.documentation(counterpart)
        return op

    return declare


class _Call:
    """A body, with what is needed of its signature, so that no call inspects it."""

    may_alias = False

    def __init__(self, body: Callable[..., Any]) -> None:
        self.body, self.name = body, body.__name__
        declared = inspect.signature(body, eval_str=True).parameters.values()
        self.parameters = {each.name: parameter_for(each.annotation) for each in declared}
        self.defaults = {each.name: each.default for each in declared}
        self.written = [
            name
            for name, each in self.parameters.items()
            if target in each.converters or targets in each.converters
        ]

    def documentation(self, counterpart: str) -> str:
        shown = [k if x is REQUIRED else f"{k}={x!r}" for k, x in self.defaults.items()]
        usual = ", ".join(f"`arrayx.{name}`" for name in counterpart.split())
        return f"{self.name}({', '.join(shown)})\n\n{inspect.getdoc(self.body)}\n\nSee {usual}."

    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        arguments: dict[str, Any] = {}
        try:
            arguments = self.converted(args, kwargs)
            result = self.body(*arguments.values())
        except _ERRORS as error:
            kind = next(kind for kind in _ERRORS if isinstance(error, kind))
            named = kind(self.message(str(error), arguments))
            raise named.with_traceback(error.__traceback__) from None
        return map_leaves(_as_array if self.may_alias else _own_memory(arguments), result)

    def converted(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        if len(args) > len(self.defaults):
            raise TypeError(f"it takes at most {len(self.defaults)} arguments, not {len(args)}")
        given = dict(zip(self.defaults, args, strict=False))
        for name in kwargs:
            if name in given or name not in self.defaults:
                raise TypeError(f"{name} is {'given twice' if name in given else 'no parameter'}")
        arguments = self.defaults | given | kwargs
        for name in self.written:
            _check_keeps_derivative(name, arguments)
        for name, value in arguments.items():
            if value is REQUIRED:
                raise TypeError(f"{name} is required")
            arguments[name] = self.parameters[name].convert(name, value)
        return arguments

    def message(self, cause: str, arguments: dict[str, Any]) -> str:
        """An error from another row speaks of its own operands, so this lists the caller's."""
        # Drop what an operator that this one called has added.
        cause = re.sub(r"^[A-Z]\w+: ", "", cause).partition(_GIVEN)[0]
        arrays = [f"{k} of {x.dtype} {x.shape}" for k, x in arguments.items() if is_arrayx(x)]
        return f"{self.name}: {cause}{_GIVEN * bool(arrays)}{', '.join(arrays)}"


def _check_keeps_derivative(name: str, arguments: dict[str, Any]) -> None:
    """The caller would go on to read a NumPy target as a constant."""
    is_numpys = numpy.ndarray in map(type, leaves_in([arguments[name]]))
    if is_numpys and any(map(carries_derivative, leaves_in([*arguments.values()]))):
        raise TypeError(
            f"{name} is NumPy's array, so would drop the derivative; make it with arrayx"
        )


def _as_array(value: Any) -> Any:
    """MindSpore has no scalars, only 0-d tensors."""
    return ax.asarray(value) if is_array(value) else value


def _own_memory(arguments: dict[str, Any]) -> Callable[[Any], Any]:
    """A function that copies a result if a write to it would change anything else.

    It also copies one that is not contiguous, or is only part of its memory. MindSpore's never
    are, and `View` and `AsStrided` can tell.
    """
    groups = [x if type(x) is tuple else (x,) for x in arguments.values()]
    taken = {id(owner_of(x)) for group in groups for x in group if is_arrayx(x)}

    def unshared(value: Any) -> Any:
        array = _as_array(value)
        if type(array) is not ndarray:
            return array
        owner = owner_of(array)
        is_dense = (
            owner.size == array.size and owner.flags.c_contiguous and array.flags.c_contiguous
        )
        if id(owner) in taken or not (is_dense and array.flags.writeable):
            return array.copy()
        taken.add(id(owner))
        return array

    return unshared
