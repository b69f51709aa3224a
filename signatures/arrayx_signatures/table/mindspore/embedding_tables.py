"""The keys of embedding tables and of their exports. `EmbeddingTable` makes a table."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import numpy

from ...core._native import announce_side_effect
from ...core.hints import Array
from ...core.rows import ax
from ._arrays import is_array
from ._keyed_rows import Contents, Step, TableHandle, named
from ._options import Ints, Length, text
from ._rows import operator
from ._steps import check_count
from ._table_files import exported, folder_at, path_of


def _names(name: str, value: Any) -> tuple[str, ...]:
    value = value.tolist() if is_array(value) else value
    names = value if isinstance(value, tuple | list) else (value,)
    return tuple(text(f"each of {name}", each) for each in names)


Folder = Annotated[Any, folder_at]
Names = Annotated[Any, _names]


def _exports(
    caller: str, folder: Path, names: tuple[str, ...], step: int, widths: tuple[int, ...]
) -> list[Contents]:
    Length(len(names), repeats=False)("embedding_dim", widths)
    announce_side_effect()
    paths = [path_of(folder, name, step) for name in names]
    return [exported(caller, *pair) for pair in zip(paths, widths, strict=True)]


def _check_sizes(keys: list[Any], feature_size: tuple[int, ...], num: int) -> None:
    if num != len(keys):
        raise ValueError(f"num must be the number of tables, {len(keys)}, not {num}")
    if feature_size != (sizes := tuple(map(len, keys))):
        raise ValueError(f"feature_size must be the numbers of keys, {sizes}, not {feature_size}")


@operator("mindspore.EmbeddingTable.lookup")
def EmbeddingFeatureMappingFind(
    table_name: Names, feature_size: Ints, num: int = 1
) -> tuple[Array, ...]:
    """The int64 keys of each of `num` tables, and then the int32 offsets of each.

    `feature_size` is the length of each table.

    Inferred: a key gets the lowest free offset, and keeps it until it is evicted. The results
    are in the order of the offsets.
    """
    mappings = []
    for table in [named("table_name", name) for name in table_name]:
        with table.lock:
            mappings.append(table.mapping())
    keys, offsets = ([pair[place] for pair in mappings] for place in range(2))
    _check_sizes(keys, feature_size, num)
    return tuple(map(ax.asarray, keys + offsets))


@operator("mindspore.EmbeddingTable.export")
def EmbeddingFeatureMappingFileSize(
    file_path: Folder,
    table_name: Names,
    global_step: Step,
    embedding_dim: Ints,
    only_offset_flag: bool = True,
) -> Array:
    """The number of keys in the export of each table, as int64.

    Inferred: `file_path` is the folder that `EmbeddingTable.export` wrote to, and a `global_step`
    of -1 means the export without a step. The files are arrayx's own, not CANN's. Each records
    its number of keys, so `only_offset_flag` changes nothing.
    """
    name = "EmbeddingFeatureMappingFileSize"
    exports = _exports(name, file_path, table_name, global_step, embedding_dim)
    return ax.array([len(each.keys) for each in exports], numpy.int64)


@operator("mindspore.EmbeddingTable.restore")
def EmbeddingFeatureMappingImport(
    file_path: Folder,
    teble_name: Names,
    feature_size: Ints,
    global_step: Step,
    embedding_dim: Ints,
    only_offset_flag: bool = True,
    num: int = 1,
) -> tuple[Array, ...]:
    """The keys in the export of each of `num` tables, then the offsets, then the flat embeddings.

    `feature_size` is what `EmbeddingFeatureMappingFileSize` gives. No table is changed.

    Inferred: with `only_offset_flag`, zeros stand in for the embeddings.
    """
    name = "EmbeddingFeatureMappingImport"
    exports = _exports(name, file_path, teble_name, global_step, embedding_dim)
    keys = [each.keys for each in exports]
    _check_sizes(keys, feature_size, num)
    values = [each.columns["values"].ravel() for each in exports]
    values = [*map(numpy.zeros_like, values)] if only_offset_flag else values
    return tuple(map(ax.array, keys + [each.offsets for each in exports] + values))


@operator("mindspore.EmbeddingTable")
def EmbeddingTableEvict(
    var_handle: TableHandle, global_step: Step, steps_to_live: int = 0
) -> Array:
    """Drop the keys of a table that have gone stale, with their optimisers' state.

    It gives the handle, as an int32.

    Inferred: a key is stale if it was last inserted or updated more than `steps_to_live` steps
    before `global_step`. A `steps_to_live` of 0 means no limit, so nothing is dropped.
    """
    check_count("global_step", global_step, 0)
    check_count("steps_to_live", steps_to_live, 0)
    with var_handle.lock:
        if steps_to_live:
            var_handle.evict(global_step - steps_to_live)
    return ax.array(var_handle.handle, numpy.int32)
