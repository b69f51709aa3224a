"""Compares arrayx with its peers: `python benchmarks/run.py [WORKLOAD or GROUP ...]`.

Each library runs each workload in processes of its own, in alternation. A figure is the
median of all timed runs, and results must agree with the first peer's.
"""

import argparse
import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy

from suite import WORKLOADS
from workload import Workload


class Contest(NamedTuple):
    """One table: the workloads of some groups, run by one form of arrayx and by its peers."""

    groups: list[str]
    peers: list[str]
    ours: str = "arrayx"
    reference: str | None = None  # timed and checked against, but not a rival


CONTESTS = {
    "small": Contest(["small"], ["numpy"]),
    "large": Contest(["large"], ["numpy", "torch", "jax"]),
    "small_gradient": Contest(["small_gradient"], ["torch", "autograd"]),
    "large_gradient": Contest(["large_gradient"], ["torch", "autograd"]),
    "jit": Contest(["large", "steps"], ["jax_jit", "numba"], "arrayx_jit"),
    "jit_gradient": Contest(["large_gradient"], ["jax_jit", "torch"], "arrayx_jit"),
    "jit_against_eager": Contest(
        ["small", "scalar", "steps", "large", "small_gradient", "large_gradient"],
        ["arrayx"],
        "arrayx_jit",
    ),
    "loops": Contest(["loops"], ["numba", "jax"], "arrayx_jit", reference="numpy"),
    "loop_gradient": Contest(["loop_gradient"], ["jax_jit"], "arrayx_jit"),
}
# Without overrides, so that every BLAS picks the kernels for this processor.
ENVIRONMENT = {name: value for name, value in os.environ.items() if "OPENBLAS" not in name}
ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)


@dataclass
class Figures:
    times: list[float] = field(default_factory=list)
    first_calls: list[float] = field(default_factory=list)
    peak: int = 0
    result: Any = None

    @property
    def median(self) -> float:
        return statistics.median(self.times)


def measure(
    workload: Workload, libraries: list[str], rounds: int, seconds: float
) -> dict[str, Figures]:
    figures = {library: Figures() for library in libraries}
    script = Path(__file__).with_name("measure.py")
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.npz")
        for library in libraries * rounds:
            command = [
                sys.executable,
                str(script),
                library,
                workload.name,
                str(seconds),
                str(report),
            ]
            # An empty cache, so that a first call is really the first.
            cache = {"ARRAYX_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
            subprocess.run(command, check=True, env=ENVIRONMENT | cache)
            with numpy.load(report) as saved:
                entry = figures[library]
                entry.first_calls.append(float(saved["first"]))
                entry.times += saved["times"].tolist()
                entry.peak, entry.result = max(entry.peak, int(saved["peak"])), saved["result"]
    return figures


def check_agreement(workload: Workload, figures: dict[str, Figures], peer: str) -> None:
    expected = figures[peer].result
    for library, entry in figures.items():
        numpy.testing.assert_allclose(
            entry.result,
            expected,
            rtol=workload.rtol,
            atol=workload.rtol * numpy.abs(expected).mean(),
            err_msg=f"{library} disagrees with {peer} on {workload.name}",
        )


def report_group(group: str, workloads: list[Workload], rounds: int, seconds: float) -> None:
    contest = CONTESTS[group]
    peers = [peer for peer in contest.peers if importlib.util.find_spec(peer.partition("_")[0])]
    if not peers:
        print(f"\n{group}: skipped, as it needs {' or '.join(contest.peers)}")
        return
    libraries, first = [contest.ours, *peers], peers[0]
    if contest.reference:
        libraries.append(contest.reference)
    titles = [
        *(f"{name} ms" for name in libraries),
        f"vs {first}",
        "vs best",
        "first call",
        "memory",
    ]
    if workloads[0].forward:
        titles.append("forward runs")
    width = max(22, *(len(workload.name) for workload in workloads))
    print(f"\n{group:<{width}}" + "".join(f"{title:>14}" for title in titles))
    ratios = []
    for workload in workloads:
        able = [library for library in libraries if _can_run(library, workload)]
        figures = measure(workload, able, rounds, seconds)
        check_agreement(workload, figures, able[1])
        ours, theirs = figures[contest.ours], figures[first]
        best = min(figures[peer].median for peer in peers if peer in able)
        first_call = statistics.median(theirs.first_calls) / statistics.median(ours.first_calls)
        ratios.append((theirs.median / ours.median, best / ours.median, first_call))
        cells = [f"{1e3 * figures[name].median:.2f}" if name in able else "" for name in libraries]
        cells += [f"{ratio:.2f}x" for ratio in (*ratios[-1], ours.peak / theirs.peak)]
        if workload.forward:
            forward = measure(workload.forward, [contest.ours], rounds, seconds)[contest.ours]
            cells.append(f"{ours.median / forward.median:.2f}")
        print(f"{workload.name:<{width}}" + "".join(f"{cell:>14}" for cell in cells), flush=True)
    means = [statistics.geometric_mean(column) for column in zip(*ratios, strict=True)]
    print(
        f"{'geometric mean':<{width + 14 * len(libraries)}}"
        + "".join(f"{mean:>13.2f}x" for mean in means)
    )


def _can_run(library: str, workload: Workload) -> bool:
    if library != "numba" or workload.group == "loops":
        return True
    return hasattr(importlib.import_module("numba_loops"), workload.name)


def report_import(repeats: int) -> None:
    times: dict[str, list[float]] = {"arrayx": [], "numpy": []}
    for module in list(times) * repeats:
        code = f"from time import perf_counter as now; t = now(); import {module}; print(now() - t)"
        times[module].append(
            float(subprocess.check_output([sys.executable, "-c", code], env=ENVIRONMENT))
        )
    ours, numpys = (1e3 * statistics.median(entry) for entry in times.values())
    print(f"\nimport: arrayx {ours:.0f} ms, numpy {numpys:.0f} ms, {ours / numpys:.2f}x the time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads or groups; all by default")
    parser.add_argument("--rounds", type=int, default=3, help="processes for each library (3)")
    parser.add_argument("--seconds", type=float, default=0.5, help="timed in each process (0.5)")
    parser.add_argument("--table", choices=CONTESTS, help="the only one for named workloads")
    options = parser.parse_args()
    if unknown := set(options.names) - {*WORKLOADS, *CONTESTS, "import"}:
        parser.error(f"no such workload or group: {', '.join(sorted(unknown))}")
    names = set(options.names or [*CONTESTS, "import"])
    for group, contest in CONTESTS.items():
        chosen = [
            w for w in WORKLOADS.values() if w.group in contest.groups and names & {group, w.name}
        ]
        if chosen and options.table in (None, group):
            report_group(group, chosen, options.rounds, options.seconds)
    if "import" in names:
        report_import(5 * options.rounds)


if __name__ == "__main__":
    main()
