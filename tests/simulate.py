"""Runs a command with two simulated devices present.

python tests/simulate.py cuda arrayx conformance --device cuda:1
python tests/simulate.py ascend python -m pytest --device ascend:0
"""

import argparse
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).with_name("support")))

from simulators import KINDS, environment


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if not options.command:
        parser.error("name a command to run")
    try:
        status = subprocess.run(options.command, env=environment(options.kind)).returncode
    except OSError as error:
        parser.error(f"cannot run {options.command[0]}: {error.strerror}")
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
