"""The scenarios of `soak.py`. The thorough profile gives each 30 times the rounds."""

import os
import subprocess
import sys

import pytest
from hypothesis import settings

from folders import SUPPORT

ROUNDS = 30 if settings.default.max_examples > 300 else 1

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals and /proc")


@pytest.mark.parametrize(
    "scenario",
    ["threads", "forks", "interrupts", "interrupts_everywhere", "leaks", "small_stacks"],
)
@pytest.mark.slow
def test_survives(scenario, tmp_path):
    command = [sys.executable, SUPPORT / "soak.py", scenario, str(ROUNDS)]
    env = os.environ | {"ARRAYX_CACHE_DIR": str(tmp_path)}  # empty, so that kernels are compiled
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300 * ROUNDS)
    assert (done.returncode, done.stdout) == (0, "survived\n"), done.stderr
