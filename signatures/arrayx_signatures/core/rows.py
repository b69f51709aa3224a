"""How an operation is declared: a Python signature, a docstring and labels."""

from __future__ import annotations

import enum
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal, ParamSpec, TypedDict, TypeVar, Unpack

import numpy

from ._native import Method, Op, add_method, add_operator, ndarray, register, ufunc

__all__ = [
    "KEYWORD_ONLY",
    "Family",
    "Kind",
    "Namespace",
    "Reads",
    "Row",
    "ax",
    "composite",
    "contraction",
    "describe",
    "elementwise",
    "host",
    "primitive",
    "routine",
]

P = ParamSpec("P")
R = TypeVar("R")


class Kind(enum.Enum):
    PRIMITIVE = "primitive"
    """Has a kernel on each backend."""
    COMPOSITE = "composite"
    """Has a body written in other rows."""
    ROUTINE = "routine"
    """Computed by NumPy alone. It takes a derivative only if its results cannot carry one."""
    HOST = "host"
    """Text, dates, files and other work that belongs on the host."""


class Family(enum.Enum):
    """What a primitive has in common with others, so that one piece of code serves them all."""

    ELEMENTWISE = "elementwise"
    REDUCTION = "reduction"
    CONTRACTION = "contraction"
    ALONG_AXIS = "along an axis"
    COPY = "copy"
    """Gives its operand's values, and needs no kernel of its own."""
    MATRIX = "matrix"
    """Works on the last two axes of its operands, and broadcasts the others."""
    VIEW = "view"
    """Only rearranges the layout, so it needs no kernel and no rule."""
    WINDOW = "window"
    """Slides a window over (batch, channel, *spatial) arrays."""
    LOOKUP = "lookup"
    """Picks rows of a matrix by labels, which unlike indices may not be negative."""
    COLLECTIVE = "collective"
    """Moves a vector between ranks."""
    OTHER = "other"


class Reads(enum.Enum):
    """How much of its operands a row looks at."""

    NUMBERS = "numbers"
    TEXT = "text"
    """The values, but only to show or compare them, which no derivative flows through."""
    LAYOUT = "layout"
    """Only the shape, strides and dtype."""
    ADDRESSES = "addresses"
    """Those, and where the memory is."""


Keeps = Literal["", "any", "contiguous", "real"]


class Labels(TypedDict, total=False):
    aliases: tuple[str, ...]
    averages: bool
    calls_back: bool
    counterpart: str
    creates: bool
    elementwise_in: str
    first_out: int
    fuses: bool
    gives: Callable[..., Any]
    has_own_errstate: bool
    is_associative: bool
    keeps: Keeps
    masks_out: bool
    method: bool
    operator: str
    passes_on: int
    public: bool
    reads: Reads
    reads_dlpack: bool
    reduction: str
    reference: Callable[..., Any] | None
    returns_arrays: bool
    takes_device: bool
    view_of: str
    writes: str
    writes_if: Callable[[dict[str, Any]], object]


@dataclass(frozen=True, eq=False)
class Row:
    """Everything that is known about an operation, apart from its kernels and rules."""

    name: str
    """Dotted below `arrayx`, as in "linalg.solve" or "ndarray.fill"."""
    kind: Kind
    declaration: Callable[..., Any]
    """The declared function, which for a composite is also its body."""
    family: Family = Family.OTHER
    aliases: tuple[str, ...] = ()
    averages: bool = False
    """Whether it divides its `reduction` by the number of terms."""
    calls_back: bool = False
    """Whether it returns what a function of the user's gives."""
    counterpart: str = ""
    """For another library's operator, the names of arrayx's usual functions for the job."""
    creates: bool = False
    """Whether a device can make the result from its arguments alone, with no upload."""
    elementwise_in: str = ""
    """The parameter whose elements each give one element of the result, whatever the others are."""
    fuses: bool = False
    """Whether `jit` runs the body, or records the primitive, which its family does not imply."""
    gives: Callable[..., Any] | None = None
    """For a primitive, the rule for its results' shapes and dtypes. See `specs.results_of`."""
    has_own_errstate: bool = False
    """Whether `scipy.special.errstate` decides what it reports."""
    is_adapted: bool = False
    """Whether it only wraps a function that the table lacks, so that nothing is known of it."""
    is_associative: bool = False
    """Whether a reduction by this ufunc may combine its terms in any grouping."""
    keeps: Keeps = ""
    """Which arrays, given as the only argument, are themselves the result."""
    masks_out: bool = False
    """Whether `where` picks the elements of `out` to write, as it does for a ufunc."""
    method: bool = False
    """Whether it is also a method of `ndarray`, with the same arguments."""
    operator: str = ""
    passes_on: int = 1 << 30
    """The position from which arguments are for the user's callback, and must stay as they are."""
    public: bool = True
    reads: Reads = Reads.NUMBERS
    reads_dlpack: bool = False
    """Whether its operand is another library's array, on any device."""
    reduction: str = ""
    """The primitive that it is, for real numbers and no options but `axis` and `keepdims`."""
    view_of: str = ""
    """The parameter whose memory the result may share."""
    writes: str = ""
    """The parameter that is changed in place, besides `out`."""
    writes_if: Callable[[dict[str, Any]], object] = bool
    """Whether it is, given the arguments by name."""
    positional: tuple[str, ...] = ()
    first_out: int = -1
    """The position of `out`, past the end if it is keyword-only, and -1 if there is none."""
    declared_positions: int = 1 << 30
    """How many arguments it takes by position. What NumPy does with any more is unknown."""
    takes_device: bool = False
    returns_arrays: bool = True
    """False if the result is to stay in Python's own types."""

    def __dir__(self) -> list[str]:
        return ["aliases", "kind", "name", "public"]  # the rest is not public

    @property
    def body(self) -> Callable[..., Any] | None:
        return self.declaration if self.kind is Kind.COMPOSITE else None

    @property
    def is_canonical(self) -> bool:
        """Whether it is a primitive that takes operands by position and the rest by keyword."""
        return self.kind is Kind.PRIMITIVE and self.family is not Family.VIEW and not self.writes

    @property
    def is_offered_to_jit(self) -> bool:
        """Any other row waits until the values of its operands are there."""
        families = Family.ELEMENTWISE, Family.REDUCTION, Family.CONTRACTION, Family.VIEW
        is_known = self.family in families and not self.is_adapted
        return self.fuses or is_known or self.reads is Reads.LAYOUT

    @property
    def inspects(self) -> bool:
        """Whether it accepts any array, as no derivative can flow through it."""
        return self.reads is not Reads.NUMBERS

    @property
    def is_on_host(self) -> bool:
        return self.kind is Kind.HOST

    @property
    def exposes(self) -> bool:
        """Whether NumPy may keep an operand, write to it, or hand it to the user's code."""
        if self.is_on_host:
            return not self.inspects and self.returns_arrays
        return self.calls_back or (self.is_adapted and self.kind is Kind.COMPOSITE)

    @property
    def is_repeatable(self) -> bool:
        """Whether a device's plan for one call can serve for the next."""
        is_opaque = self.is_on_host or self.is_adapted or self.calls_back
        return not (is_opaque or self.family is Family.COLLECTIVE)

    @property
    def takes_out_as_operand(self) -> bool:
        """Whether it has a parameter named `out` that is not NumPy's."""
        return self.first_out < 0 and "out" in self.positional

    def written(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        """The arguments that a call changes."""
        given = self.bind(args, kwargs)
        out = None if self.takes_out_as_operand else given.get("out")
        outputs = [*(out if type(out) is tuple else (out,))]
        if self.family is Family.ELEMENTWISE:
            outputs += args[len(self.positional) :]
        return (
            [*outputs, given.get(self.writes)] if self.writes and self.writes_if(given) else outputs
        )

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """The arguments that were given, by parameter name."""
        return dict(zip(self.positional, args, strict=False)) | kwargs


KEYWORD_ONLY = 1 << 30

_functions = SimpleNamespace()
# Every row, laid out as in `arrayx`. Bodies and rules are written with it.
if TYPE_CHECKING:
    from ..table import _ax as ax
else:
    ax = _functions


class Namespace:
    """Declares the rows that stand for one NumPy module's, or class's, functions.

    With no `source`, the rows are arrayx's own, and a composite always runs its body.
    `fuses` gives that label to all its composites, and `labels` go to all its rows.
    """

    def __init__(
        self,
        prefix: str,
        source: object,
        owner: type | None = None,
        fuses: bool = False,
        labels: Labels | None = None,
    ) -> None:
        self.prefix, self.source, self.owner, self.fuses = prefix, source, owner, fuses
        self.labels = labels or {}
        self.functions = _functions
        for part in prefix.split(".")[:-1] if owner is None else ():
            self.functions = vars(self.functions).setdefault(part, SimpleNamespace())

    def elementwise(self, **labels: Unpack[Labels]) -> Callable[[Callable[..., Any]], ufunc]:
        """A primitive that is a ufunc, with NumPy's dtype rule, keywords and methods."""
        return self._declare(Kind.PRIMITIVE, Family.ELEMENTWISE, labels)

    def contraction(self, **labels: Unpack[Labels]) -> Callable[[Callable[..., Any]], ufunc]:
        """A primitive that is a generalised ufunc, and sums over an axis."""
        return self._declare(Kind.PRIMITIVE, Family.CONTRACTION, labels)

    def primitive(
        self, family: Family = Family.OTHER, **labels: Unpack[Labels]
    ) -> Callable[[Callable[P, R]], Op[P, R]]:
        return self._declare(Kind.PRIMITIVE, family, labels)

    def composite(self, **labels: Unpack[Labels]) -> Callable[[Callable[P, R]], Op[P, R]]:
        labels.setdefault("fuses", self.fuses)
        return self._declare(Kind.COMPOSITE, Family.OTHER, labels)

    def routine(self, **labels: Unpack[Labels]) -> Callable[[Callable[P, R]], Op[P, R]]:
        return self._declare(Kind.ROUTINE, Family.OTHER, labels)

    def host(self, **labels: Unpack[Labels]) -> Callable[[Callable[P, R]], Op[P, R]]:
        return self._declare(Kind.HOST, Family.OTHER, labels)

    def _declare(self, kind: Kind, family: Family, labels: Labels) -> Callable[..., Any]:
        def declare(function: Callable[..., Any]) -> Any:
            name = function.__name__
            if "reference" in labels:
                reference = labels.pop("reference")
            elif self.source is None:
                reference = None
            elif (reference := vars(self.source).get(name)) is None:
                return None  # the installed NumPy does not have it
            known = {**_shape_of(function), **self.labels, **labels}
            row = Row(self.prefix + name, kind, function, family, **known)
            op = self._make_op(row, reference)
            register(op)
            if self.owner is None:
                for spelling in (name, *row.aliases):
                    setattr(self.functions, spelling, op)
            if row.operator:
                add_operator(row.operator, op)
            if row.method:
                _attach(ndarray, row, getattr(numpy.ndarray, name))
            return op

        return declare

    def _make_op(self, row: Row, reference: Callable[..., Any] | None) -> Any:
        if self.owner is not None:
            return _attach(self.owner, row, reference)
        # Only a ufunc's row is elementwise and has `out`.
        is_own_ufunc = reference is None and row.family is Family.ELEMENTWISE and row.first_out > 0
        op: Op[..., Any] = (ufunc if is_own_ufunc or isinstance(reference, numpy.ufunc) else Op)(
            row, reference
        )
        module, _, name = f"arrayx.{row.name}".rpartition(".")
        describe(op, row.declaration, reference, module, name)
        return op


def _shape_of(function: Callable[..., Any]) -> dict[str, Any]:
    """What the dispatcher needs of a signature, so that it never inspects one in a call."""
    code = inspect.unwrap(function).__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    positional = names[: code.co_argcount]
    first_out = KEYWORD_ONLY if "out" in names or code.co_flags & inspect.CO_VARKEYWORDS else -1
    return {
        "positional": positional,
        "first_out": positional.index("out") if "out" in positional else first_out,
        "declared_positions": 1 << 30 if code.co_flags & inspect.CO_VARARGS else len(positional),
        "takes_device": "device" in names,
    }


def _attach(owner: type, row: Row, numpys: Callable[..., Any] | None) -> Method:
    name, method = row.declaration.__name__, Method(row, numpys)
    describe(method, row.declaration, numpys, "arrayx", f"{owner.__name__}.{name}")
    add_method(owner, name, method)
    return method


def describe(
    op: Op[..., Any], function: Callable[..., Any], numpys: object, module: str, qualname: str
) -> None:
    """Give an op the name, help and signature that a plain function would have."""
    text = numpys.__doc__ if op.row.public and numpys else None
    if text and op.row.takes_device:  # NumPy's text allows only "cpu"
        text = f"{inspect.cleandoc(text)}\n\nIn arrayx, `device=` takes any of `arrayx.devices()`."
    vars(op).update(
        __name__=qualname.rpartition(".")[2],
        __qualname__=qualname,
        __module__=module,
        __doc__=text or function.__doc__,
        __wrapped__=function,
    )


_TOP_LEVEL = Namespace("", numpy)
elementwise = _TOP_LEVEL.elementwise
contraction = _TOP_LEVEL.contraction
primitive = _TOP_LEVEL.primitive
composite = _TOP_LEVEL.composite
routine = _TOP_LEVEL.routine
host = _TOP_LEVEL.host
