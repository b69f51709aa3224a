"""Compares this checkout with another built one: `python benchmarks/against.py FOLDER [TABLE ...]`.

One process for each takes turns at each workload, so that both meet the same noise. A figure is
this checkout's time as a share of the other's: the median over the turns.
"""

import functools
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import measure
from run import CONTESTS, ENVIRONMENT
from suite import WORKLOADS

TABLES = ["small", "large", "small_gradient", "large_gradient", "jit", "jit_gradient"]
TURNS, TURN_SECONDS, WARM_UP_SECONDS = 15, 0.04, 0.8


def serve() -> None:
    prepare = functools.lru_cache(maxsize=1)(measure.prepare)
    for line in sys.stdin:
        contestant, name, seconds = line.split()
        run = prepare(contestant, name)
        times, end = [], time.perf_counter() + float(seconds)
        while not times or time.perf_counter() < end:
            times.append(measure.timed(run)[0])
        time.sleep(0.003)  # until its pool has stopped spinning
        print(min(times), flush=True)


def start(root: Path) -> subprocess.Popen:
    search = os.pathsep.join(str(root / part) for part in ("", "grad", "backends", "signatures"))
    code = f"import arrayx, sys; sys.path.append({str(Path(__file__).parent)!r}); import against"
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"{code}; against.serve()"],
        env=ENVIRONMENT | {"PYTHONPATH": search},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def turn(workers: list[subprocess.Popen], contestant: str, name: str, seconds: float) -> float:
    times = []
    for worker in workers:
        print(contestant, name, seconds, file=worker.stdin, flush=True)
        times.append(float(worker.stdout.readline()))
    return times[0] / times[1]


def main(other: str, *tables: str) -> None:
    workers = [start(Path(__file__).parents[1]), start(Path(other).resolve())]
    for table in tables or TABLES:
        contest, shares = CONTESTS[table], {}
        for name, workload in WORKLOADS.items():
            if workload.group in contest.groups:
                turn(workers, contest.ours, name, WARM_UP_SECONDS)
                turns = [turn(workers, contest.ours, name, TURN_SECONDS) for _ in range(TURNS)]
                shares[name] = statistics.median(turns)
        print(f"\n{table:24}{statistics.geometric_mean(shares.values()):.2f}")
        print(*[f"  {name:22}{share:.2f}" for name, share in shares.items()], sep="\n", flush=True)
    for worker in workers:
        worker.communicate()


if __name__ == "__main__":
    main(*sys.argv[1:])
