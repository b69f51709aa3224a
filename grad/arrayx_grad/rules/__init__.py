"""Every derivative, written in table rows so that it works at any order and on any device."""

from .._tape import RULES
from . import linalg, linear, pointwise, reductions  # noqa: F401

# The rules of a part of the table that loads on first use are in a module of the same name.
RULES.sources.update(
    {f"{part}.": f"{__name__}.{part}" for part in ("distributed", "nn", "special")}
)
