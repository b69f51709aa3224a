"""The loop IR as LLVM's, for `i64 kernel(words, outputs, buffers, run)`.

It returns the number of the check that it left by. `src/runs.pxi` describes its arguments.
"""

from __future__ import annotations

from ..ir import Block, Overlaps
from .module import Module
from .sharing import SharingWriter


def lower(body: Block, overlaps: Overlaps) -> Module:
    module = Module(body, overlaps)
    SharingWriter(module, is_task=False).write_kernel(body)
    return module
