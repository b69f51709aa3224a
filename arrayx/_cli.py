"""The `arrayx` command."""

from __future__ import annotations

import argparse
import contextlib
import platform
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy

import arrayx as ax
from arrayx_backends.cpu import thread_count
from arrayx_signatures.core import devices

from . import __version__
from ._run import run_script


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="arrayx", description="Runs NumPy programs faster.")
    parser.add_argument("--version", action="version", version=f"arrayx {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show versions, threads and devices")
    run = commands.add_parser(
        "run",
        help="run a script with arrayx in place of NumPy",
        usage="%(prog)s [-h] [--device DEVICE] SCRIPT [ARGS ...]",
        description="Runs a script in which `import numpy` gives arrayx, as it does in the "
        "modules beside the script. Installed packages keep NumPy.",
    )
    run.add_argument("--device", help="where new arrays go (default: ARRAYX_DEVICE, or cpu)")
    run.add_argument("script", nargs=argparse.REMAINDER, help="the script, then its arguments")
    check = commands.add_parser(
        "conformance",
        help="check a device against NumPy",
        description="Checks every operation and its gradient against NumPy, and reports how each "
        "runs. The exit status is 1 if any is wrong.",
    )
    check.add_argument("--device", help="the device to check (default: ARRAYX_DEVICE, or cpu)")
    check.add_argument("--json", metavar="FILE", help="also write the full report there")
    check.add_argument(
        "--rows", nargs="+", default=[], metavar="PATTERN", help="only these, as in 'linalg.*'"
    )
    options = parser.parse_args(argv)
    if options.command == "conformance":
        return _check_conformance(options.device, options.rows, options.json)
    if options.command == "info":
        print(describe_installation())
        return 0

    words = options.script[1:] if options.script[:1] == ["--"] else options.script
    if not words:
        run.error("name a script to run")
    if not Path(words[0]).is_file():
        reason = "it is not a file" if Path(words[0]).exists() else "no such file"
        run.error(f"cannot open script {words[0]!r}: {reason}")
    try:
        if options.device is not None:
            devices.set_process_default(devices.resolve_device(options.device))
        devices.current_device()
    except (ValueError, devices.BackendUnavailableError) as error:
        print(f"arrayx run: {error}", file=sys.stderr)
        return 2
    return run_script(words[0], words[1:])


def _check_conformance(device: str | None, patterns: Sequence[str], path: str | None) -> int:
    from . import _conformance

    with contextlib.ExitStack() as files:
        try:
            device = devices.current_device() if device is None else devices.resolve_device(device)
            names = _conformance.select_rows(patterns)
            ax.zeros(1, device=device).tolist()  # a broken driver gets one message, not one a row
            report = files.enter_context(open(path, "w")) if path else None
        except (ValueError, RuntimeError, OSError, MemoryError) as error:
            print(f"arrayx conformance: {error}", file=sys.stderr)
            return 2
        return _conformance.run(device, names, report)


def describe_installation() -> str:
    facts = {
        "arrayx": __version__,
        "numpy": numpy.__version__,
        "python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        "threads": str(thread_count()),
        "devices": ", ".join(devices.devices()),
    }
    for name in devices.backend_names():
        try:
            facts[name] = ", ".join(devices.load_backend(name).devices()) or "no devices found"
        except devices.BackendUnavailableError as error:
            facts[name] = f"unavailable: {error.__cause__}"
    return "\n".join(f"{name:<8} {value}" for name, value in facts.items())
