"""What `arrayx run` costs code that it cannot speed up: `python benchmarks/redirection.py`.

Processes take turns, and a figure compares the best time of each kind.
"""

import subprocess
import sys
import time
from pathlib import Path

PROGRAMS = str(Path(__file__).with_name("pure_python.py"))
PYTHON, ARRAYX = [sys.executable], [sys.executable, "-m", "arrayx", "run"]
TURNS = 7


def program_times(*command: str) -> dict[str, float]:
    lines = subprocess.check_output(command, text=True).splitlines()
    return {name: float(seconds) for name, seconds in map(str.split, lines)}


def start_time(*command: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - start


def main() -> None:
    for module in ("numpy", "scipy.linalg"):
        turns = [
            [program_times(*way, PROGRAMS, module) for way in (ARRAYX, PYTHON)]
            for _ in range(TURNS)
        ]
        print(f"With {module} imported, as a share of Python's time")
        for name in turns[0][0]:
            ours, pythons = (min(turn[side][name] for turn in turns) for side in (0, 1))
            print(f"  {name:12}{ours / pythons:.2f}")

    script = [
        "-c",
        f"import sys, numpy; sys.path.append({str(Path(PROGRAMS).parent)!r}); import pure_python",
    ]
    commands = [*ARRAYX, "--include", "pure_python", *script], [*PYTHON, *script]
    turns = [[start_time(*command) for command in commands] for _ in range(3 * TURNS)]
    ours, pythons = map(min, zip(*turns, strict=True))
    print(f"A second start takes {1000 * ours:.0f} ms, and Python's {1000 * pythons:.0f} ms")


if __name__ == "__main__":
    main()
