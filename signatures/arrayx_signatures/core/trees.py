"""Pytrees: nested containers of arrays, as in JAX. optree does the walking."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import optree
from optree import PyTreeSpec

NAMESPACE = "arrayx"

IsLeaf = Callable[[Any], bool] | None
T = TypeVar("T", bound=type)


def flatten(tree: Any, is_leaf: IsLeaf = None) -> tuple[list[Any], PyTreeSpec]:
    """The leaves from left to right, with dictionaries in key order, and the structure."""
    try:
        return optree.tree_flatten(tree, is_leaf, namespace=NAMESPACE)
    except RecursionError:
        raise ValueError("the pytree contains itself, or is nested too deeply") from None


def unflatten(structure: PyTreeSpec, leaves: Iterable[Any]) -> Any:
    """The tree with this structure and these leaves."""
    return structure.unflatten(leaves)


def leaves(tree: Any, is_leaf: IsLeaf = None) -> list[Any]:
    """The leaves, in the order of `flatten`."""
    return flatten(tree, is_leaf)[0]


def structure(tree: Any, is_leaf: IsLeaf = None) -> PyTreeSpec:
    """The containers without their leaves."""
    return flatten(tree, is_leaf)[1]


def map(function: Callable[..., Any], tree: Any, *rest: Any, is_leaf: IsLeaf = None) -> Any:
    """The tree of `function`'s results on each leaf, and on the matching parts of `rest`."""
    first, shape = flatten(tree, is_leaf)
    others = [shape.flatten_up_to(other) for other in rest]
    return shape.unflatten([function(*parts) for parts in zip(first, *others, strict=True)])


def register_pytree_node(
    kind: type,
    flatten: Callable[[Any], tuple[Iterable[Any], Any]],
    unflatten: Callable[[Any, Any], Any],
) -> None:
    """Make a class a container.

    `flatten(x)` gives `(children, aux)`, and `unflatten` takes `(aux, children)`.
    """
    optree.register_pytree_node(kind, flatten, unflatten, namespace=NAMESPACE)


def register_pytree_node_class(kind: T) -> T:
    """A class decorator that registers its `tree_flatten` and `tree_unflatten` methods."""
    register_pytree_node(kind, kind.tree_flatten, kind.tree_unflatten)  # type: ignore[attr-defined]
    return kind


def register_dataclass(
    kind: T, data_fields: Sequence[str] | None = None, meta_fields: Sequence[str] | None = None
) -> T:
    """Make a dataclass a container.

    By default, fields with `metadata={"static": True}` are not leaves.
    """
    fields = [field for field in dataclasses.fields(kind) if field.init]
    if meta_fields is None:
        meta_fields = [
            field.name
            for field in fields
            if (
                field.metadata.get("static")
                if data_fields is None
                else field.name not in data_fields
            )
        ]
    if data_fields is None:
        data_fields = [field.name for field in fields if field.name not in meta_fields]
    names = [*data_fields, *meta_fields]
    if sorted(names) != sorted(field.name for field in fields):
        raise ValueError(
            f"data_fields and meta_fields must name each field of {kind.__name__} once"
        )

    def take_apart(node: Any) -> tuple[list[Any], tuple[Any, ...]]:
        return [getattr(node, name) for name in data_fields], tuple(
            getattr(node, name) for name in meta_fields
        )

    def put_together(meta: tuple[Any, ...], data: Iterable[Any]) -> Any:
        return kind(**dict(zip(names, (*data, *meta), strict=True)))

    register_pytree_node(kind, take_apart, put_together)
    return kind
