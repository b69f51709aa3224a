"""Forward mode: `jvp`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from arrayx_signatures.core import trees
from arrayx_signatures.core._native import (
    ADD_TO,
    Op,
    duplicate,
    in_namespace_of,
    is_arrayx,
    ndarray,
    owner_of,
    store,
)
from arrayx_signatures.core.devices import current_device, default_device
from arrayx_signatures.core.rewriting._detours import routed
from arrayx_signatures.core.rows import ax

from ._tape import (
    Differentiation,
    Frame,
    Shadow,
    Track,
    as_followed,
    fit_like,
    frame_of,
    locate,
    plan_write,
    rule_for,
    track_of,
)
from .differentiation import differentiable_leaves
from .nans import context_for_rules, current_watch
from .transformed import entry_point
from .values import (
    as_array,
    matching,
    own_copy,
    released,
    released_tree,
    require_callable,
    split_aux,
)


class Tangent(Track):
    __slots__ = ("shadow",)

    def __init__(self, frame: Frame, value: Any = None) -> None:
        self.frame, self.shadow = frame, Shadow(frame, value)


class Forward(Differentiation):
    def __init__(self) -> None:
        super().__init__()
        self.watch = current_watch()
        self._quiet = context_for_rules()

    def follow(self, array: ndarray, tangent: Any = None) -> Tangent:
        return self.attach(array, Tangent(frame_of(array), tangent))

    follow_argument = follow

    def tangent_of(self, value: Any) -> Any:
        """None if it is zero. It may change with the next write to `value`."""
        tracer = track_of(self, value)
        return None if tracer is None else tracer.shadow.read(locate(tracer.frame, value))

    def writable_tangent(self, array: ndarray) -> ndarray:
        """That of an argument or of an owner, for compiled code to read and write."""
        tracer = track_of(self, array) or self.follow(array)
        return tracer.shadow.writable(locate(tracer.frame, array))

    def process(
        self, op: Op[..., Any], operands: tuple[Any, ...], parameters: dict[str, Any] | None
    ) -> Any:
        return self.below(self._process, op, operands, parameters or {})

    def _process(
        self, op: Op[..., Any], operands: tuple[Any, ...], parameters: dict[str, Any]
    ) -> Any:
        result = op(*operands, **parameters)
        parts = result if type(result) is tuple else (result,)
        followed = [as_followed(part) for part in parts]
        if all(part is None for part in followed):
            return result
        tangents = self._quiet.copy().run(self._push, op, operands, parameters, result, followed)
        outputs = list(parts)
        for index, (part, tangent) in enumerate(zip(followed, tangents, strict=True)):
            if part is not None and tangent is not None:
                self.follow(part, tangent)
                outputs[index] = part
        if self.watch and any(tangent is not None for tangent in tangents):
            self.watch(op.row.name, tuple(tangents), self.watch(op.row.name, result))
        return tuple(outputs) if type(result) is tuple else outputs[0]

    def _push(
        self,
        op: Op[..., Any],
        operands: tuple[Any, ...],
        parameters: dict[str, Any],
        result: Any,
        likes: list[Any],
    ) -> list[Any]:
        device = next(like.device for like in likes if like is not None)
        if device != current_device():
            with default_device(device):
                return self._push(op, operands, parameters, result, likes)
        totals: list[Any] = [None] * len(likes)
        for position, (formula, operand) in enumerate(
            zip(rule_for(op).pushes, operands, strict=False)
        ):
            if formula is None or (tangent := self.tangent_of(operand)) is None:
                continue
            terms = formula.apply(
                tangent, formula.arguments(position, operands, result, parameters)
            )
            for index, term in enumerate(terms if type(result) is tuple else (terms,)):
                if term is None:
                    continue
                if totals[index] is not None:
                    term = ax.add(totals[index], term)
                elif _may_change_with(term, tangent, track_of(self, operand)):
                    term = duplicate(term)
                totals[index] = term
        return [
            None if total is None else fit_like(total, like)
            for total, like in zip(totals, likes, strict=True)
        ]

    def store(self, target: ndarray, indices: tuple[Any, ...], value: Any, mode: int) -> None:
        self.below(self._store, target, indices, value, mode)

    def _store(self, target: ndarray, indices: tuple[Any, ...], value: Any, mode: int) -> None:
        plan = plan_write(self, target, value)
        tangent = None if plan is None else self.tangent_of(value)
        store(target, indices, value, mode)
        if plan is None or (tangent is None and mode == ADD_TO):
            return
        tracer, _, place = plan
        if tangent is not None and tangent.dtype.kind == "c" and target.dtype.kind != "c":
            tangent = tangent.real
        shadow = (tracer or self.follow(owner_of(target))).shadow
        self._quiet.copy().run(
            store, shadow.writable(place), indices, 0 if tangent is None else tangent, mode
        )

    def run_custom(self, custom: Any, leaves: list[Any]) -> list[Any]:
        tangents = [self.below(self.tangent_of, leaf) for leaf in leaves]
        outputs, pushed = custom.with_tangents(self, leaves, tangents)
        for index, tangent in enumerate(pushed):
            if (followed := as_followed(outputs[index])) is not None:
                self.follow(followed, tangent)
                outputs[index] = followed
        return outputs  # type: ignore[no-any-return]


def _may_change_with(term: Any, tangent: Any, tracer: Tangent) -> bool:
    """Whether a formula passed on memory that a later write to its operand would update."""
    return tracer.shadow.owned and is_arrayx(term) and owner_of(term) is owner_of(tangent)


def push_forward(
    fun: Callable[[Any], Any],
    inputs: Sequence[ndarray],
    structure: Any,
    tangents: Sequence[Any],
    has_aux: bool,
    transform: str,
) -> tuple[list[ndarray], list[ndarray], Any, Any]:
    """For a function of one tree: the output leaves, their tangents and structure, and the aux."""
    with Forward() as level:
        entered = [level.enter(array) for array in inputs]
        for alias, tangent in zip(entered, tangents, strict=True):
            tracer = track_of(level, alias)
            tracer.shadow = Shadow(tracer.frame, tangent)
        result, aux = split_aux(fun(structure.unflatten(entered)), has_aux, transform)
        leaves, output_structure = trees.flatten(result)
        outputs = [as_array(leaf, transform, "an output") for leaf in leaves]
        pushed = [own_copy(level.tangent_of(output), output) for output in outputs]
    return outputs, pushed, output_structure, released_tree(aux)


@entry_point
def jvp(
    fun: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> tuple[Any, ...]:
    """Run `fun(*primals)`, and return its output, its derivative along `tangents`, and any aux."""
    require_callable(fun, "jvp")
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise TypeError(
            "jvp needs primals and tangents to be tuples or lists, with one item for each argument"
        )
    inputs, structure, context = differentiable_leaves(tuple(primals), "jvp")
    directions = matching(tuple(tangents), structure, inputs, "jvp", "tangent")
    with context:
        outputs, pushed, shape, aux = push_forward(
            lambda args: routed(fun)(*args), inputs, structure, directions, has_aux, "jvp"
        )
    results = (
        shape.unflatten(map(released, outputs)),
        shape.unflatten(map(in_namespace_of, outputs, pushed)),
    )
    return (*results, aux) if has_aux else results
