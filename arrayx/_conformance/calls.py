"""The expressions of the records, as functions that run in either library."""

from __future__ import annotations

import functools
import io
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy
import scipy.linalg

import arrayx as ax
import arrayx.distributed
import arrayx.mindspore
import arrayx.nn
import arrayx.special
import arrayx_signatures.table.tensor  # noqa: F401 - importing declares the rows
from arrayx_signatures.core._native import is_arrayx
from arrayx_signatures.core.nested import map_leaves

from .records import CONSTANTS, IMAGINARY, SAMPLES


def put(array: Any, key: Any, value: Any) -> Any:
    array[key] = value
    return array


def written(write: Any, *args: Any, **kwargs: Any) -> io.BytesIO:
    """What a function writes to the file that is its first argument, ready to be read."""
    with tempfile.TemporaryFile() as file:
        write(file, *args, **kwargs)
        file.seek(0)
        return io.BytesIO(file.read())


def reread(read: Any, data: bytes) -> Any:
    """For a function that needs a real file."""
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        return read(file)


def _sample_table() -> ax.mindspore.EmbeddingTable:
    table = ax.mindspore.EmbeddingTable("conformance sample", 4)
    table.insert([7, -1, 2], SAMPLES["a"], global_step=0)
    return table


def updated(update: Any, *args: Any) -> Any:
    """The embeddings of a sample table, after a function has been given its handle."""
    table = _sample_table()
    update(table.handle, *args)
    return numpy.asarray(table.lookup([7, -1, 2, 0], default=9))


def exported(read: Any) -> Any:
    """What a function makes of the folder of a sample table's export, and the table's name."""
    table = _sample_table()
    with tempfile.TemporaryDirectory() as folder:
        table.export(folder)
        return read(folder, table.name)


HELPERS = {"S": numpy.s_, "put": put, "written": written, "reread": reread}
HELPERS |= {"dist": ax.distributed, "ms": ax.mindspore, "updated": updated, "exported": exported}


def function_of(row: str, np: Any) -> Any:
    op = ax.ops[row]
    if np is ax:
        return op
    in_scipy = getattr(scipy.linalg, op.__name__, None) if row.startswith("linalg.") else None
    return op.reference or in_scipy or functools.partial(_on_the_cpu, op)


def _on_the_cpu(op: Any, *args: Any, **kwargs: Any) -> Any:
    """A row that only arrayx has. The test suite holds its CPU results to other libraries'."""
    with ax.default_device("cpu"):
        result = op(*args, **kwargs)
    return map_leaves(lambda part: numpy.asarray(part) if is_arrayx(part) else part, result)


def evaluate(row: str, expression: str, np: Any, arrays: Mapping[str, Any]) -> Any:
    return eval(expression, {"f": function_of(row, np), "np": np, **HELPERS, **arrays})


class Call:
    """One expression of a record, as a function of the samples that it names."""

    def __init__(self, row: str, expression: str, is_complex: bool) -> None:
        self.row, self.expression, self.is_complex = row, expression, is_complex
        words = re.findall(r"(?<![.\w'])\w+(?!=|\w)", re.sub("'.*?'", "", expression))
        self.names = [name for name in SAMPLES if name in words]
        self.constants = {name: CONSTANTS[name] for name in CONSTANTS if name in words}
        self.arrays = [
            numpy.asarray(SAMPLES[name] + 1j * IMAGINARY[name])
            if is_complex and name in IMAGINARY
            else SAMPLES[name]
            for name in self.names
        ]
        self.label = f"{row}: {expression}{' (complex)' * is_complex}"

    def __call__(self, *arrays: Any, np: Any = ax) -> tuple[Any, ...]:
        scope = self.constants | dict(zip(self.names, arrays, strict=True))
        result = evaluate(self.row, self.expression, np, scope)
        # A call that only writes is judged by its arguments.
        return tuple(ax.tree.leaves(arrays if result is None else result))

    def expected(self, arrays: Sequence[Any] | None = None) -> tuple[Any, ...]:
        return self(*[numpy.array(array) for array in arrays or self.arrays], np=numpy)


def calls_of(row: str, record: str) -> Iterator[Call]:
    for expression in re.split("[;\n]", record.removeprefix("C ")) if record else ():
        for is_complex in [False, True] if record.startswith("C ") else [False]:
            yield Call(row, expression.strip(), is_complex)
