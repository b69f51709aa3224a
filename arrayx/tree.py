"""Pytrees: nested tuples, lists, dictionaries and registered classes, as in JAX."""

from arrayx_grad.linear_maps import ravel
from arrayx_signatures.core.trees import (
    flatten,
    leaves,
    map,
    register_dataclass,
    register_pytree_node,
    register_pytree_node_class,
    structure,
    unflatten,
)

from ._checkpoints import load, save
from ._public import publish

__all__ = [
    "flatten",
    "leaves",
    "load",
    "map",
    "ravel",
    "register_dataclass",
    "register_pytree_node",
    "register_pytree_node_class",
    "save",
    "structure",
    "unflatten",
]
publish(globals())
