"""Checks arrayx on this machine's accelerators, with no network, and writes one report.

In a bundle it installs arrayx first. In a checkout it uses the arrayx that this Python has.
The exit status is 1 if anything failed or was cut short.
"""

from __future__ import annotations

import argparse
import math
import os
import platform
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from reporting import report, tally
from supervision import PASSED, Stage

HERE = Path(__file__).resolve().parent
IS_BUNDLE = (HERE / "wheels").is_dir()
SOURCE = HERE / "source" if IS_BUNDLE else HERE.parents[1]
# Each stage's share of the time that is left when it starts.
SHARES = {"conformance": 6, "tests": 5, "programs": 2, "compilation": 3, "benchmarks": 5}
MOST_WORKERS = {"installation": 1, "survey": 1, "compilation": 8, "benchmarks": 1}
USUAL_WORKERS, SIMULATOR_WORKERS = 16, 8
ITEM_SECONDS, WORTH_RESUMING_SECONDS = 60, 15


class Run:
    def __init__(self, options: argparse.Namespace, work: Path) -> None:
        self.options, self.work, self.python = options, work, Path(sys.executable)
        self.end = time.monotonic() + options.seconds
        self.stages: list[Stage] = []
        self.facts = {
            "machine": f"{platform.platform()}, {os.cpu_count()} processors",
            "Python": f"{platform.python_version()}, {sys.executable}",
        }
        if IS_BUNDLE:
            self.facts["commit"] = (HERE / "commit.txt").read_text().strip()

    def environment(self, workers: int) -> dict[str, str]:
        caches = "ARRAYX_CACHE_DIR CUPY_CACHE_DIR JAX_COMPILATION_CACHE_DIR TRITON_CACHE_DIR"
        caches += " TORCHINDUCTOR_CACHE_DIR"
        return os.environ | {
            **{name: str(self.work / name.lower()) for name in caches.split()},
            **({"OPENBLAS_NUM_THREADS": "1"} if workers > 1 else {}),
            "BUNDLE_SAMPLES": tempfile.mkdtemp(dir=self.work),
            "BUNDLE_SEEDS": str(max(1, workers // 4)),
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTHONUNBUFFERED": "1",
            "TMPDIR": str(self.work),
            "TORCHINDUCTOR_COMPILE_THREADS": "1",  # or they might work during a timing
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }

    def stage(self, kind: str, device: str, is_simulated: bool = False) -> Stage:
        workers = min(self.options.workers, MOST_WORKERS.get(kind, self.options.workers))
        # A simulator is slow, so a small machine takes as many items as it has time for.
        usual = math.ceil(SIMULATOR_WORKERS / workers) if is_simulated else 1
        return Stage(
            f"{kind} on {device}" if kind in SHARES else kind,
            [self.python, HERE / "worker.py", kind, SOURCE, device],
            math.inf if kind == "installation" else ITEM_SECONDS,
            workers,
            self.environment(workers),
            self.work,
            (self.options.every or usual) if kind in ("conformance", "tests") else 1,
        )

    def run(self, stage: Stage, share: float) -> dict[str, Any]:
        """Run a stage for at most a share of the time left. Gives the details of what passed."""
        seconds = max(0.0, share * (self.end - time.monotonic()))
        print(f"{stage.name}, for at most {seconds:.0f} s: ", end="", flush=True)
        self.write("unfinished")
        stage.run(seconds)
        print(f"{tally(stage)}, in {stage.elapsed:.0f} s", flush=True)
        return {
            item: detail for item, (status, detail) in stage.results.items() if status == PASSED
        }

    def prepare(self) -> dict[str, bool]:
        """Gives the devices to check, and whether each is simulated."""
        if IS_BUNDLE:
            self.stages.append(self.stage("installation", ""))
            if (how := self.run(self.stages[-1], 0.7).get("arrayx")) is None:
                return {}
            self.python, self.facts["arrayx"] = self.work / "venv" / "bin" / "python", how
        self.stages.append(self.stage("survey", self.options.device))
        found = self.run(self.stages[-1], 0.25)
        devices = found.pop("devices", {})
        self.facts |= {name: text for name, text in found.items() if text}
        for device, is_simulated in devices.items():
            self.facts[device] = (
                "SIMULATED, so its timings mean nothing" if is_simulated else "real"
            )
        return devices

    def run_in_turn(self, plan: list[tuple[str, Stage]]) -> None:
        for number, (kind, stage) in enumerate(plan):
            self.run(stage, SHARES[kind] / sum(SHARES[later] for later, _ in plan[number:]))

    def check(self) -> None:
        wanted = {*self.options.stages, *["compilation"] * ("benchmarks" in self.options.stages)}
        plan = [
            (kind, self.stage(kind, device, is_simulated))
            for device, is_simulated in self.prepare().items()
            for kind in SHARES
            if kind in wanted
        ]
        # What goes wrong in compiling ahead happens again in the benchmarks, and is reported there.
        reported = [(kind, stage) for kind, stage in plan if kind != "compilation"]
        self.stages += [stage for _, stage in reported]
        self.run_in_turn(plan)
        for _ in range(2):  # the time that quick stages left goes to those that were cut short
            if self.end - time.monotonic() > WORTH_RESUMING_SECONDS:
                self.run_in_turn([(kind, stage) for kind, stage in reported if stage.unfinished()])

    def write(self, verdict: str) -> None:
        self.options.report.write_text(report(verdict, self.facts, self.stages), "utf-8", "replace")


def parse_options() -> argparse.Namespace:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    stages = [kind for kind in SHARES if kind != "compilation"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="", help="the last of each kind, by default")
    parser.add_argument("--stages", nargs="+", choices=stages, default=stages)
    parser.add_argument("--seconds", type=float, default=465, help="for the whole run (465)")
    parser.add_argument("--workers", type=int, default=min(cores, USUAL_WORKERS), help="processes")
    parser.add_argument("--every", type=int, default=0, metavar="N", help="sample rows and tests")
    parser.add_argument("--report", type=Path, default=Path("report.md"), help="(report.md)")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the venv and the caches")
    options = parser.parse_args()
    if not (options.seconds > 0 and options.workers > 0 and options.every >= 0):
        parser.error("--seconds, --workers and --every must be positive")
    try:
        options.report.write_text("")
    except OSError as error:
        parser.error(f"cannot write {options.report}: {error.strerror}")
    return options


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"arrayx needs Python 3.11 or later, and this is {platform.python_version()}.")
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        work = Path(options.keep or scratch).resolve()
        work.mkdir(parents=True, exist_ok=True)
        run, verdict = Run(options, work), "interrupted"
        try:
            run.check()
            verdict = "passed" if all(stage.is_clean() for stage in run.stages) else "FAILED"
        except KeyboardInterrupt:
            print()
        finally:
            run.write(verdict)
    print(f"{verdict}: see {options.report}")
    return int(verdict != "passed")


if __name__ == "__main__":
    sys.exit(main())
