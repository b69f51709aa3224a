"""The items of each stage. `supervision.py` starts this, and says what the two exchange.

Usage: worker.py STAGE SOURCE DEVICE DESCRIPTOR, in the run's own folder.
"""

from __future__ import annotations

import faulthandler
import importlib.metadata
import os
import re
import shutil
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from supervision import FAILED, PASSED, SKIPPED

Outcome = tuple[str, Any]
PACKAGES = (
    r"arrayx|numpy|scipy|llvmlite|ml.dtypes|cupy.*|nvidia-cuda-nvrtc.*|torch(.npu)?|jax|pytest"
)


def serve(items: Iterable[str], run: Callable[[str], Outcome], device: str | None = None) -> None:
    connection = Connection(int(sys.argv[-1]))
    connection.send(list(items))
    while True:
        item = connection.recv()
        try:
            status, detail = run(item)
        except Exception:
            status, detail = FAILED, traceback.format_exc(-8)
        connection.send((status, detail, status != FAILED or device is None or still_works(device)))


def still_works(device: str) -> bool:
    """After some errors, such as an illegal address, every later call in the process fails."""
    import arrayx as ax

    try:
        return (ax.zeros(2, "float32", device=device) + 1).tolist() == [1, 1]
    except Exception:
        return False


def is_simulated(device: str) -> bool:
    return f"ARRAYX_SIMULATED_{device.partition(':')[0].upper()}" in os.environ


def installation(source: Path, device: str) -> None:
    from installation import Installer

    installer = Installer(source.parent, Path.cwd())
    serve(["packages", "arrayx"], lambda step: (PASSED, getattr(installer, step)()))


def survey(source: Path, device: str) -> None:
    def versions() -> str:
        names = {
            x.name
            for x in importlib.metadata.distributions()
            if re.fullmatch(PACKAGES, x.name or "")
        }
        return ", ".join(f"{name} {importlib.metadata.version(name)}" for name in sorted(names))

    def drivers() -> str:
        query = "--query-gpu=index,name,memory.total,driver_version,utilization.gpu"
        commands = [["nvidia-smi", query, "--format=csv"], ["npu-smi", "info"]]
        found = [command for command in commands if shutil.which(command[0])]
        return "".join(subprocess.run(x, capture_output=True, text=True).stdout for x in found)

    def info() -> str:
        return subprocess.check_output([sys.executable, "-m", "arrayx", "info"], text=True)

    def devices() -> dict[str, bool]:
        """Whether each is simulated. The last of a kind shows any mix-up with the first."""
        import arrayx as ax

        if device:
            ax.zeros(1, device=device)
        last = {name.partition(":")[0]: name for name in ax.devices() if not name.endswith("cpu")}
        chosen = [last[kind] for kind in ("cuda", "ascend") if kind in last] or last.values()
        if not (device or chosen):
            raise RuntimeError("no accelerator was found; `arrayx info`, above, gives the reasons")
        return {name: is_simulated(name) for name in ([device] if device else chosen)}

    steps = {step.__name__: step for step in (versions, devices, info, drivers)}
    serve(steps, lambda step: (PASSED, steps[step]()))


def conformance(source: Path, device: str) -> None:
    from arrayx._conformance import report, standard

    def check(name: str) -> Outcome:
        with report.checking_on(device):
            if name == "array API":
                problems, how = list(standard.problems(device)), None
            else:
                verdict = report.check_row(name, device)
                problems, how = verdict.problems, verdict.status
        return (FAILED, "\n".join(problems)) if problems else (PASSED, how)

    serve(["array API", *report.select_rows([])], check, device)


def tests(source: Path, device: str, seeds: int = 0) -> None:
    import serving_pytest

    serving_pytest.main(source, device, seeds, serve)


def programs(source: Path, device: str) -> None:
    tests(source, device, seeds=int(os.environ["BUNDLE_SEEDS"]))


def benchmarks(source: Path, device: str, is_timed: bool = True) -> None:
    sys.path += [str(source / "benchmarks"), str(source / "tests" / "support")]
    import on_device

    def run(item: str) -> Outcome:
        contestant, _, name = item.partition(": ")
        try:
            library, call, sample = on_device.prepared(
                contestant, name, device, is_simulated(device)
            )
        except on_device.Absent as reason:
            return SKIPPED, str(reason)
        if not is_timed:
            return PASSED, None
        on_device.check_agreement(contestant, name, sample, os.environ["BUNDLE_SAMPLES"])
        return PASSED, on_device.seconds_per_call(library, call)

    # Plain PyTorch compiles nothing.
    contestants = [x for x in on_device.CONTESTANTS if is_timed or x != "torch"]
    serve([f"{x}: {name}" for x in contestants for name in on_device.WORKLOADS], run, device)


def compilation(source: Path, device: str) -> None:
    """Fills the libraries' caches on disk, with all cores, so that the timing need not wait."""
    benchmarks(source, device, is_timed=False)


def start() -> None:
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1, os.dup(2), chain=True)  # pytest redirects 2 itself
    os.set_inheritable(int(sys.argv[-1]), False)


if __name__ == "__main__":
    start()
    globals()[sys.argv[1]](Path(sys.argv[2]), sys.argv[3])
