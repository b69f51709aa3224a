"""Every derivative, written in table rows so that it works at any order and on any device."""

import importlib

from .._tape import RULES, Rule
from . import linalg, linear, pointwise, reductions  # noqa: F401


def load_rule(name: str) -> Rule:
    """The rules of a namespace that loads on first use are in a module of the same name."""
    importlib.import_module(f"{__name__}.{name.partition('.')[0]}")
    return RULES[name]
