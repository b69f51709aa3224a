"""MindSpore 2.7's operators, with its names, signatures, defaults, dtypes and gradients."""

import arrayx_signatures.table.mindspore  # noqa: F401 - importing declares the rows
from arrayx_signatures.table import public_functions

from ._embedding_table import EmbeddingTable as EmbeddingTable
from ._public import publish

__all__ = sorted(public_functions("mindspore"))
globals().update(public_functions("mindspore"))
publish(globals(), "EmbeddingTable")
