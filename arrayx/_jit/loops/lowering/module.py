"""What the functions of one variant share: declarations, metadata and the list of exits."""

from __future__ import annotations

from typing import Any

from ..ir import Block, Overlaps, walk

LIKELY = "!prof !2"
PARALLEL, NO_REMAINDER, ROLLED, SCALAR = "!3", "!4", "!5", "!6"
_SHARED = """
!0 = !{!"memory"}
!1 = distinct !{}
!2 = !{!"branch_weights", i32 100000, i32 1}
!3 = !{!"llvm.loop.parallel_accesses", !1}
!4 = !{!"llvm.loop.unroll.runtime.disable"}
!5 = !{!"llvm.loop.unroll.disable"}
!6 = !{!"llvm.loop.vectorize.width", i32 1}
"""


class Module:
    """What the functions of a region share."""

    def __init__(self, body: Block, overlaps: Overlaps) -> None:
        self.definitions: list[str] = []
        self.declarations: set[str] = set()
        self.checks: dict[tuple[Any, Any, int], int] = {}
        """The number of each exit, for each of its lessons and ways."""
        self.most_outputs = 0
        self._metadata: list[str] = []
        self._tags: dict[Any, str] = {}
        self._groups: dict[int, frozenset[int]] = {}
        accesses = {x.detail.origins for x in walk(body) if x.op in ("load", "store")}
        for origins in [*accesses, *map(frozenset, overlaps)]:
            group = origins.union(*[self._groups.get(origin, ()) for origin in origins])
            self._groups |= dict.fromkeys(group, group)

    @property
    def text(self) -> str:
        metadata = [f"!{k} = {text}" for k, text in enumerate(self._metadata, 7)]
        return "\n".join([*sorted(self.declarations), *self.definitions, _SHARED, *metadata])

    def note(self, text: str) -> str:
        """Adds metadata, in which SELF stands for its own name."""
        name = f"!{len(self._metadata) + 7}"
        self._metadata.append(text.replace("SELF", name))
        return name

    def alias_class(self, memory: str | frozenset[int]) -> str:
        """Memory of two classes is never the same, which each entry has checked."""
        name = memory if isinstance(memory, str) else min(self._groups[min(memory)])
        if name not in self._tags:
            kind = self.note(f'!{{!"{name}", !0, i64 0}}')
            self._tags[name] = "!tbaa " + self.note(f"!{{{kind}, {kind}, i64 0}}")
        return self._tags[name]
