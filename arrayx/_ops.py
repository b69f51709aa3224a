"""`arrayx.ops`: the whole table, whichever parts of it a program has loaded so far."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from arrayx_signatures.core._native import Op, registered_ops


class Operations(Mapping[str, "Op[..., Any]"]):
    """Every operation by its dotted name, as in `ops["linalg.solve"]`. `.row` describes each."""

    __slots__ = ()

    def __getitem__(self, name: str) -> Op[..., Any]:
        return registered_ops()[name]

    def __iter__(self) -> Iterator[str]:
        registered_ops().load_all()
        return iter(list(registered_ops()))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return "<arrayx.ops>"


ops = Operations()
