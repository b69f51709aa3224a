"""Every derivative, written in table rows so that it works at any order and on any device."""

from arrayx_signatures.core.interop.foreign import special_primitives

from .._tape import RULES
from . import linalg, linear, pointwise, reductions  # noqa: F401

# The rules of a part of the table that loads on first use are in a module of the same name.
RULES.sources.update(
    {f"{part}.": f"{__name__}.{part}" for part in ("distributed", "nn", "special")}
)
# These are declared with their rules, which so need no source.
special_primitives.sources[""] = "arrayx_grad.scipy_rules.special"
