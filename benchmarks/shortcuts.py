"""Times every CPU shortcut against NumPy, over dtypes, sizes and layouts, and lists the slow calls.

Usage: shortcuts.py [REGEX], which picks calls by name. Both libraries work on the same memory, in
turns. A ratio is arrayx's best time over NumPy's; one that is over the limit is measured again.
"""

import arrayx  # isort: skip - before NumPy, as a program that uses it would

import itertools
import math
import re
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy
import scipy.special

from arrayx_backends.cpu.shortcuts import FOR_LARGE_ARRAYS, SHORTCUTS
from shortcut_calls import CALLS, Call

DTYPES = "bool uint8 int16 int64 float16 float32 float64 complex64 complex128".split()
SIDES = (4, 16, 32, 128, 600)  # a size is the square of one
LARGE_FROM, LARGE_LIMIT, SMALL_LIMIT = 1000, 1.2, 1.5
LAYOUTS: dict[str, Callable[[Any, int], Any]] = {
    "vector": lambda memory, n: memory[: n * n],
    "reversed": lambda memory, n: memory[: n * n][::-1],
    "every other": lambda memory, n: memory[::2],
    "matrix": lambda memory, n: memory[: n * n].reshape(n, n),
    "transposed": lambda memory, n: memory[: n * n].reshape(n, n).T,
    "mirrored": lambda memory, n: memory[: n * n].reshape(n, n)[:, ::-1],
    "4 of 8 columns": lambda memory, n: memory.reshape(-1, 8)[:, :4],
}


def operands(dtype: str, side: int, layout: str) -> dict[str, Any]:
    rng = numpy.random.default_rng(0)

    def sample(*shape: int) -> Any:
        is_exact = numpy.dtype(dtype).kind in "biu"
        values = rng.uniform(1, 9, shape) if is_exact else rng.uniform(0.1, 0.9, shape)
        if dtype == "bool":
            return values < 5
        return (values + 0.5j * values[::-1] if "complex" in dtype else values).astype(dtype)

    a, b, out = (LAYOUTS[layout](sample(2 * side * side), side) for _ in range(3))
    chance, order = rng.random(a.shape), min(side, 64)
    return {
        "a": a,
        "b": b,
        "out": out,
        "dtype": a.dtype,
        "shape": a.shape,
        "size": a.size,
        "few": chance < 0.001,
        "half": chance < 0.5,
        "most": chance < 0.999,
        "side": side,
        "block": numpy.arange(a.size).reshape(a.shape) < a.size // 2,
        "indices": rng.integers(len(a), size=len(a)),
        "row": sample(a.shape[-1]),
        "edge": sample(side),
        "triple": sample(3),
        "square": (order * numpy.eye(order) + 1).astype(dtype),
        "single": a.astype("complex64" if a.dtype.kind == "c" else "float32"),
        "first": (0,) * a.ndim,
        "knots": numpy.sort(sample(16)),
        "numbers": a.ravel()[:1024].tolist(),
    }


def seconds(call: Call, np: Any, x: Any, repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call(np, x)
    return (time.perf_counter() - start) / repeats


def ratio(call: Call, ours: Any, theirs: Any, limit: float) -> float:
    repeats = math.ceil(5e-5 / seconds(call, numpy, theirs, 1))
    best = [math.inf, math.inf]
    for turn in range(60):
        best[0] = min(best[0], seconds(call, arrayx, ours, repeats))
        best[1] = min(best[1], seconds(call, numpy, theirs, repeats))
        if turn and best[0] <= limit * best[1]:
            break
    return best[0] / best[1]


def sweep(calls: dict[str, Call]) -> dict[tuple[str, str, int, str], float]:
    ratios = {}
    for dtype, side, layout in itertools.product(DTYPES, SIDES, LAYOUTS):
        given = operands(dtype, side, layout)
        wrapped = {
            k: arrayx.asarray(x) if type(x) is numpy.ndarray else x for k, x in given.items()
        }
        ours = SimpleNamespace(**wrapped, special=arrayx.special)
        theirs = SimpleNamespace(**given, special=scipy.special)
        for name, call in calls.items():
            try:
                call(numpy, theirs)
            except (TypeError, ValueError, IndexError):
                continue  # NumPy has no such call for this dtype or shape
            ratios[name, dtype, side**2, layout] = ratio(call, ours, theirs, limit_for(side**2))
    return ratios


def limit_for(size: int) -> float:
    return LARGE_LIMIT if size >= LARGE_FROM else SMALL_LIMIT


def main() -> int:
    public = {name for name in SHORTCUTS | FOR_LARGE_ARRAYS if arrayx.ops[name].row.public}
    assert public <= {name.partition(",")[0] for name in CALLS}, "a shortcut has no call"
    pattern = re.compile(sys.argv[1] if sys.argv[1:] else "")
    warnings.simplefilter("ignore")
    ratios = sweep({name: call for name, call in CALLS.items() if pattern.search(name)})
    slow = {case: value for case, value in ratios.items() if value > limit_for(case[2])}
    for (name, dtype, size, layout), value in sorted(slow.items()):
        print(f"{name:26}{dtype:12}{size:>7}  {layout:16}{value:6.2f}")
    for side in SIDES:
        found = [value for case, value in ratios.items() if case[2] == side**2]
        mean, limit = statistics.geometric_mean(found), limit_for(side**2)
        print(
            f"{side**2:>7} elements: {len(found)} calls, geometric mean {mean:.2f}, "
            f"worst {max(found):.2f}, {sum(value > limit for value in found)} over {limit}"
        )
    return bool(slow)


if __name__ == "__main__":
    sys.exit(main())
