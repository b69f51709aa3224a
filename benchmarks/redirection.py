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

    folder = str(Path(PROGRAMS).parent)
    script = f"import sys, numpy; sys.path.append({folder!r}); import pure_python"
    starts = {
        "arrayx run": [*ARRAYX, "--include", "pure_python", "-c", script],
        "import arrayx": [*PYTHON, "-c", f"import arrayx; {script}"],
        "import numpy": [*PYTHON, "-c", script],
    }
    times = [[start_time(*command) for command in starts.values()] for _ in range(4 * TURNS)]
    print("A start with the cache filled")
    for name, best in zip(starts, map(min, zip(*times, strict=True)), strict=True):
        print(f"  {name:15}{1000 * best:.0f} ms")


if __name__ == "__main__":
    main()
