"""What the gradient of a sparse solve costs: `python benchmarks/scipy_solves.py [SIDE]`.

It solves Poisson's equation on a square of SIDE by SIDE unknowns, and differentiates by every entry
of the matrix. Each figure is the best of three fresh processes. The plain solve's do not
import arrayx.
"""

import multiprocessing
import sys
import time
from typing import Any

import numpy
import scipy.sparse
import scipy.sparse.linalg

from measure import peak_memory


def problem(side: int, assembles: bool) -> tuple[Any, Any]:
    """A loss, and the entries that it takes: a stored matrix's, or four for each edge."""
    size = side * side
    nodes = numpy.arange(size, dtype="int32").reshape(side, side)
    first = numpy.concatenate([nodes[:-1].ravel(), nodes[:, :-1].ravel()])
    second = numpy.concatenate([nodes[1:].ravel(), nodes[:, 1:].ravel()])
    rim = numpy.concatenate([nodes[0], nodes[-1], nodes[:, 0], nodes[:, -1]])
    rows = numpy.concatenate([first, second, first, second, rim])
    columns = numpy.concatenate([first, second, second, first, rim])
    entries = numpy.repeat([1.0, -1.0, 1.0], [2 * len(first), 2 * len(first), len(rim)])
    layout: Any = (rows, columns)
    if not assembles:
        stored = scipy.sparse.csc_array((entries, layout), shape=(size, size))
        entries, layout = stored.data, (stored.indices, stored.indptr)
    load = numpy.ones(size)

    def loss(entries: Any) -> Any:
        if assembles:
            matrix = scipy.sparse.coo_array((entries, layout), shape=(size, size)).tocsc()
        else:
            matrix = scipy.sparse.csc_array((entries, *layout), shape=(size, size))
        return numpy.sum(scipy.sparse.linalg.spsolve(matrix, load) ** 2)

    return loss, entries


def measure(side: int, assembles: bool, differentiates: bool) -> tuple[float, float]:
    """The time in seconds, and the process's peak in megabytes."""
    for each in (3, side):  # the small run loads the modules
        run, entries = problem(each, assembles)
        if differentiates:
            import arrayx

            run = arrayx.value_and_grad(run)
        start = time.perf_counter()
        run(entries)
    return time.perf_counter() - start, peak_memory() / 1e3


def main(side: str = "500") -> None:
    for name, assembles in [("solve", False), ("assemble and solve", True)]:
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            runs = [pool.apply(measure, (int(side), assembles, d)) for d in (False, True) * 3]
        plain, gradient = min(runs[::2]), min(runs[1::2])
        print(
            f"{name}: {plain[0]:.2f} s and {plain[1]:.0f} MB; "
            f"its gradient: {gradient[0]:.2f} s ({gradient[0] / plain[0]:.2f}x) "
            f"and {gradient[1]:.0f} MB ({gradient[1] / plain[1]:.2f}x)"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
