"""mypy accepts a program that is annotated as NumPy's are, and still finds its mistakes."""

import os
import re
import subprocess
import sys

import numpy
import pytest

import arrayx as ax
from folders import ROOT

PROGRAM = """
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy
import numpy.typing

import arrayx as np
import arrayx.typing as npt
from arrayx.typing import ArrayLike, DTypeLike, NDArray

T = TypeVar("T", bound=np.generic)


@dataclass
class Body:
    position: NDArray[np.float64]


def step(x: NDArray[np.float64], v: npt.NDArray[np.floating[Any]]) -> NDArray[np.float64]:
    x += 0.5 * v
    x[0] = x[1:].sum() + x.shape[0] + len(x)
    x = np.where(x > 0, -x, x @ v) / np.linalg.norm(x)
    np.cumsum(x, out=x)
    return np.concatenate([x, v.T]).reshape(-1).astype(np.float64) ** 2


def with_builtins(x: NDArray[np.float64]) -> list[Any]:
    return [*zip(x, abs(x)), sum([x, x]), max(x), float(x), int(x), 1 in x, list(reversed(x))]


def same(x: NDArray[T]) -> NDArray[T]:
    return x.copy()


def converted(x: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    return np.asarray(x, dtype)


def ours(x: np.ndarray) -> NDArray[np.float64]:
    return x


def numpys(x: numpy.typing.NDArray[numpy.float64]) -> NDArray[np.float64]:
    return x


x: NDArray[np.float64] = np.zeros(3)
y: np.typing.NDArray[np.float64] = numpy.zeros(3)
bare: NDArray = np.arange(3)
many: list[NDArray[np.float64]] = [x, np.ones(3), numpy.ones(3)]
total: float = float(numpy.sum(step(ours(x), numpys(y))))
body = Body(same(converted(x, float)) + y)
body.position = np.ones(3) * body.position - numpy.ones(3)


def mistakes(counts: NDArray[np.int64], theirs: numpy.typing.NDArray[np.int64]) -> None:
    step([1.0], x)  # wrong
    step(1.0, x)  # wrong
    step(numpy.float64(1), x)  # wrong
    step(counts, x)  # wrong
    step(theirs, x)  # wrong
    x.no_such_method()  # wrong
"""


def test_mypy_reports_only_the_mistakes(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(PROGRAM)
    folders = os.pathsep.join(str(ROOT / name) for name in ("", "grad", "backends", "signatures"))
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "program.py"],
        env=os.environ | {"MYPYPATH": folders, "PYTHONPATH": ""},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    wrong = {n for n, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}
    reported = set(map(int, re.findall(r"program.py:(\d+): error", done.stdout)))
    assert reported == wrong, done.stdout + done.stderr


def test_the_annotations_work_at_run_time():
    exec(PROGRAM, {"__name__": __name__})
    alias = ax.typing.NDArray[ax.float64]
    assert alias == numpy.typing.NDArray[numpy.float64]
