"""Pytrees in safetensors files. docs/compatibility.md describes the format."""

from __future__ import annotations

import json
import os
from typing import Any

from arrayx_signatures.table._tensor_files import checksum, read, types_checksum, write

from . import layout

VERSION = "1"
"""Every later release must open files of this version and of each earlier one."""


def save(file: str | os.PathLike[str], tree: Any) -> None:
    """Write a pytree of arrays, numbers, strings and None to a safetensors file.

    The file is replaced in one step, so an interrupted call leaves the old one whole.
    """
    if not isinstance(file, str | os.PathLike):
        raise TypeError(f"tree.save takes a path and then the tree, not a {type(file).__name__}")
    tensors: layout.Tensors = {}
    try:
        text = json.dumps(layout.describe(tree, (), tensors), separators=(",", ":"))
    except RecursionError:
        raise ValueError("tree.save: the tree contains itself, or is nested too deeply") from None
    metadata = {"arrayx.version": VERSION, "arrayx.tree": text}
    metadata |= {"arrayx.crc32": checksum(text, tensors), "arrayx.types": types_checksum(tensors)}
    write("tree.save", os.fspath(file), tensors, metadata)


def load(file: str | os.PathLike[str], like: Any = None, *, device: str | None = None) -> Any:
    """Read what `save` wrote. Any other safetensors file gives a dictionary of its arrays.

    Containers come back as dictionaries, lists and tuples, unless `like` is a tree of the same
    structure and shapes, which lends its classes. Arrays go to `device`, or else to the device of
    their counterpart in `like`, or else to the default one.
    """
    path = os.fspath(file)
    tensors, metadata = read("tree.load", path)
    if not any(key.startswith("arrayx.") for key in metadata):
        return layout.restore(tensors, like, device, ())
    version, text = metadata.get("arrayx.version"), metadata.get("arrayx.tree", "")
    if version not in (None, VERSION):
        raise ValueError(
            f"tree.load: {path!r} has format version {version}, and this arrayx reads up to "
            f"{VERSION}; a newer release may open it"
        )
    if version is None or metadata.get("arrayx.crc32") != checksum(text, tensors):
        raise ValueError(f"tree.load: {path!r} is damaged: its contents fail their checksum")
    if metadata.get("arrayx.types") not in (None, types_checksum(tensors)):
        raise ValueError(f"tree.load: {path!r} is damaged: a dtype or a shape has changed")
    try:
        tree = layout.build(json.loads(text), tensors)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise ValueError(f"tree.load: {path!r} is damaged: its structure has {error!r}") from None
    return layout.restore(tree, like, device, ())
