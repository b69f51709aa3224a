"""The stand-in CuPy differs from NumPy, and refuses things, where the real one does."""

import json
import os
import subprocess
import sys
from pathlib import Path

from simulators import cuda

CHECKS = Path(cuda.__file__).with_name("self_check.py")


def run(*arguments, **variables):
    names = ("CUDA_VISIBLE_DEVICES", "CUPY_")
    clean = {name: value for name, value in os.environ.items() if not name.startswith(names)}
    done = subprocess.run(
        [sys.executable, "-W", "error", *arguments],
        env=clean | cuda.environment() | variables,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout.split()


def test_differences_and_refusals(tmp_path):
    usage = tmp_path / "usage.jsonl"
    run(CHECKS, CUPY_SIM_USAGE=str(usage))
    uses = [json.loads(line) for line in usage.read_text().splitlines()]
    assert {"name": "cupy.add", "keywords": ["casting", "out"]} in uses


PROBE = """
import cupy
print(cupy.cuda.is_available())
try:
    print(cupy.cuda.runtime.getDeviceCount())
    cupy.empty(1000)
except (cupy.cuda.runtime.CUDARuntimeError, MemoryError) as error:
    print(getattr(error, "status", "full"))
"""


def test_no_driver():
    assert run("-c", PROBE, CUPY_SIM_NO_DRIVER="1") == ["False", "35"]


def test_no_device():
    assert run("-c", PROBE, CUDA_VISIBLE_DEVICES="") == ["False", "100"]


def test_one_small_device():
    printed = run("-c", PROBE, CUDA_VISIBLE_DEVICES="1", CUPY_GPU_MEMORY_LIMIT="4096")
    assert printed == ["True", "1", "full"]
