"""The table that MindSpore's embedding service works on."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import numpy

from arrayx_signatures.core.hints import Array, ArrayLike
from arrayx_signatures.core.rows import ax
from arrayx_signatures.table._checks import check_count
from arrayx_signatures.table.mindspore import _annotations, _arrays, _options, _table_files
from arrayx_signatures.table.mindspore._keyed_rows import KeyedRows, Step, host_keys, host_rows


def _step(global_step: int | None) -> int:
    step = -1 if global_step is None else global_step
    return int(_annotations.parameter_for(Step).convert("global_step", step))


class EmbeddingTable:
    """Float32 embeddings keyed by any int64, in a table that grows as it meets new keys.

    The `EmbeddingApply...` operators and `EmbeddingTableEvict` take its `handle`, and
    `EmbeddingFeatureMappingFind` its `name`, which a newer table of that name takes over. Both
    are good only while this object is alive.

    A new key's embedding is zeros, unless there is an `initializer`: a function of a shape, such
    as `rng.standard_normal`. AdaGrad's and FTRL's sums start at `initial_accumulator_value`.

    The table stays on the host, and no derivative flows through it. Differentiate with respect
    to what `lookup` gives, and pass that gradient to an operator.
    """

    def __init__(
        self,
        name: str,
        embedding_dim: int,
        *,
        initializer: Callable[[tuple[int, int]], ArrayLike] | None = None,
        initial_accumulator_value: float = 0.1,
    ) -> None:
        if not _options.text("name", name):
            raise ValueError("name must not be empty")
        check_count("", "embedding_dim", embedding_dim, 1)
        if not (initializer is None or callable(initializer)):
            raise TypeError(f"initializer must be a function of a shape, not {initializer!r:.60}")
        start = _options.real("initial_accumulator_value", initial_accumulator_value)
        if not start >= 0:
            raise ValueError(f"initial_accumulator_value must not be negative, but is {start}")
        self._rows = KeyedRows(name, int(embedding_dim), initializer, start)

    @property
    def name(self) -> str:
        """What the operators' `table_name` calls it, and what its exports are named after."""
        return self._rows.name

    @property
    def embedding_dim(self) -> int:
        """The length of each embedding."""
        return self._rows.width

    @property
    def handle(self) -> int:
        """What the operators take as `var_handle`."""
        return self._rows.handle

    def __len__(self) -> int:
        with self._rows.lock:
            return len(self._rows.offsets)

    def __contains__(self, key: int) -> bool:
        wanted = host_keys("key", _options.integer("key", key)).item()
        with self._rows.lock:
            return wanted in self._rows.offsets

    def __repr__(self) -> str:
        return f"<EmbeddingTable {self.name!r}: {len(self)} keys of {self.embedding_dim} floats>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("an EmbeddingTable cannot be copied or pickled; use export and restore")

    def insert(self, keys: ArrayLike, values: ArrayLike, global_step: int | None = None) -> None:
        """Set the embeddings of `keys`. `values` has a row for each, and the last repeat wins.

        Eviction counts from `global_step`, by default the latest step that the table has seen.
        """
        wanted, step = host_keys("keys", keys), _step(global_step)
        rows = host_rows("values", values, *wanted.shape, self.embedding_dim)
        distinct, last = numpy.unique(wanted.ravel()[::-1], return_index=True)
        with self._rows.lock:
            self._rows.write(distinct, {"values": rows[::-1][last]}, step)

    def lookup(self, keys: ArrayLike, default: float | None = None) -> Array:
        """A copy of the embeddings of `keys`, along a new last axis and on their device.

        A new key is inserted, unless there is a `default` to fill its row of the result with.
        """
        indices: Any = _arrays.tensor("keys", keys)
        fill = None if default is None else _options.real("default", default)
        distinct, places = numpy.unique(host_keys("keys", indices).ravel(), return_inverse=True)
        with self._rows.lock:
            offsets = self._rows.find(distinct)
            is_new = offsets < 0
            if fill is None:
                rows = self._rows.embeddings(offsets)
                self._rows.write(distinct[is_new], {"values": rows[is_new]})
            else:
                rows = self._rows.read(offsets, "values")
                rows[is_new] = fill
        found = rows[places].reshape(*indices.shape, self.embedding_dim)
        return ax.asarray(found, device=indices.device)

    def export(self, folder: str | os.PathLike[str], global_step: int | None = None) -> Path:
        """Write the table and its optimisers' state to a safetensors file, and give its path.

        The file is named by the table and the step. It is replaced in one step, so an
        interrupted call leaves the old one whole.
        """
        path = self._path(folder, global_step)
        with self._rows.lock:
            contents = self._rows.contents()
        _table_files.export("EmbeddingTable.export", path, contents)
        return path

    def restore(self, folder: str | os.PathLike[str], global_step: int | None = None) -> None:
        """Replace all that the table holds with the export that has its name and this step.

        If the file is missing, damaged or of another width, the table stays as it was.
        """
        path = self._path(folder, global_step)
        contents = _table_files.exported("EmbeddingTable.restore", path, self.embedding_dim)
        with self._rows.lock:
            self._rows.replace(contents)

    def _path(self, folder: str | os.PathLike[str], global_step: int | None) -> Path:
        place = _table_files.folder_at("folder", folder)
        return _table_files.path_of(place, self.name, _step(global_step))
