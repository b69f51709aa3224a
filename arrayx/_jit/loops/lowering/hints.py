"""What LLVM's vectoriser is told about a `for`."""

from __future__ import annotations

from collections.abc import Iterator

from ..ir import Value, walk
from .module import NO_REMAINDER, PARALLEL, ROLLED, SCALAR, Module


def hints_for(loop: Value, module: Module) -> Iterator[str]:
    count, body = loop.args[0], list(walk(loop.blocks[0]))
    yield NO_REMAINDER
    if loop.detail.is_independent:
        yield PARALLEL
    if any(value.op in ("for", "loop") for value in body):
        return
    # On so close a call, LLVM's two cost models may disagree, and it then aborts the process.
    gains_nothing = (count.known is None and count.high < 16) or any(x.op == "libm" for x in body)
    if gains_nothing or _may_overwrite_under_mask(body, module):
        yield SCALAR
    elif count.known in (8, 16) and not loop.detail.is_users:
        yield ROLLED  # were it unrolled first, LLVM would not see that it is a vector or two


def _may_overwrite_under_mask(body: list[Value], module: Module) -> bool:
    """LLVM 22 merges a masked load with a `select`, and so moves it past a masked store."""
    conditional = walk([value for value in body if value.blocks])
    stored = {module.alias_class(x.detail.origins) for x in conditional if x.op == "store"}
    return any(x.op == "load" and module.alias_class(x.detail.origins) in stored for x in body)
