"""Every derivative, written in table rows so that it works at any order and on any device."""

import importlib

from .._tape import RULES, Rule
from . import linalg, linear, pointwise, reductions  # noqa: F401


def load_rule(name: str) -> Rule:
    """The rules for special functions wait until they are needed, as they import SciPy."""
    importlib.import_module(f"{__name__}.special")
    return RULES[name]
