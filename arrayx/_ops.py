"""`arrayx.ops`: the whole table, whichever parts of it a program has loaded so far."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Mapping
from typing import Any

from arrayx_signatures import table
from arrayx_signatures.core._native import Op

# The modules that declare rows when they are imported, by how those rows' names begin.
_LATE = {
    "distributed.": "arrayx.distributed",
    "nn.": "arrayx.nn",
    "special.": "arrayx.special",
    "": "arrayx_signatures.table.tensor",
}


class Operations(Mapping[str, "Op[..., Any]"]):
    """Every operation by its dotted name, as in `ops["linalg.solve"]`. `.row` describes each."""

    __slots__ = ()

    def __getitem__(self, name: str) -> Op[..., Any]:
        if name not in table.ops and isinstance(name, str):
            importlib.import_module(next(_LATE[key] for key in _LATE if name.startswith(key)))
        return table.ops[name]

    def __iter__(self) -> Iterator[str]:
        for module in _LATE.values():
            importlib.import_module(module)
        return iter(list(table.ops))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return "<arrayx.ops>"


ops = Operations()
