"""An embedding table's export: a safetensors file in a folder, named by the table and the step.

It holds `keys`, `offsets` and an array for each column, with a row for each key.
"""

from __future__ import annotations

import os
import urllib.parse
from pathlib import Path
from typing import Any

from .._tensor_files import Tensors, checksum, read, types_checksum, write
from ._keyed_rows import Contents

VERSION = "1"
"""Every later release must open files of this version and of each earlier one."""

# These do not start with "arrayx.", so `tree.load` opens the file as a dictionary of arrays.
_VERSION_KEY, _CHECKSUM_KEY = "embedding_table.version", "embedding_table.crc32"


def folder_at(name: str, value: Any) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"{name} must be a path, not {value!r:.60}")
    return Path(os.fsdecode(value))


def path_of(folder: Path, table_name: str, step: int) -> Path:
    stem = urllib.parse.quote(table_name, safe="")  # so that no name leads out of the folder
    return folder / f"{stem}{f'@{step}' * (step >= 0)}.safetensors"


def _checksum(tensors: Tensors) -> str:
    return checksum(" ".join([*sorted(tensors), types_checksum(tensors)]), tensors)


def export(caller: str, path: Path, contents: Contents) -> None:
    tensors = {"keys": contents.keys, "offsets": contents.offsets, **contents.columns}
    path.parent.mkdir(parents=True, exist_ok=True)
    write(caller, str(path), tensors, {_VERSION_KEY: VERSION, _CHECKSUM_KEY: _checksum(tensors)})


def exported(caller: str, path: Path, embedding_dim: int) -> Contents:
    tensors, metadata = read(caller, str(path))
    file = f"{caller}: {str(path)!r}"
    if (version := metadata.get(_VERSION_KEY)) is None:
        raise ValueError(f"{file} is not the export of an embedding table")
    if version != VERSION:
        raise ValueError(
            f"{file} has format version {version}, and this arrayx reads up to {VERSION}; "
            "a newer release may open it"
        )
    if metadata.get(_CHECKSUM_KEY) != _checksum(tensors):
        raise ValueError(f"{file} is damaged: its contents fail their checksum")
    if (width := tensors["values"].shape[1]) != embedding_dim:
        raise ValueError(f"{file} has embeddings of {width}, but embedding_dim is {embedding_dim}")
    return Contents(tensors.pop("keys"), tensors.pop("offsets"), tensors)
