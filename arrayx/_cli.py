"""The `arrayx` command."""

from __future__ import annotations

import argparse
import contextlib
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy

import arrayx as ax
from arrayx_backends.cpu import thread_count
from arrayx_signatures.core import devices

from . import __version__
from ._redirection import check_name, is_importable, scripts


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="arrayx", description="Runs NumPy programs faster.")
    parser.add_argument("--version", action="version", version=f"arrayx {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show versions, threads and devices")
    run = commands.add_parser(
        "run",
        help="run a program with arrayx in place of NumPy",
        usage="%(prog)s [OPTIONS] (SCRIPT | -m MODULE | -c COMMAND) [ARGS ...]",
        description="Runs a program in which `import numpy` gives arrayx, as it does in the "
        "modules beside it. Installed packages keep NumPy unless they are included.",
    )
    run.add_argument("--device", help="where new arrays go (default: ARRAYX_DEVICE, or cpu)")
    run.add_argument(
        "--include",
        action="append",
        default=[],
        metavar="PACKAGE",
        help="give arrayx to this package too; may be repeated",
    )
    run.add_argument(
        "--jit", action="store_true", help="compile hot loops; results may differ in rounding"
    )
    run.add_argument("--profile", action="store_true", help="report where the time went")
    run.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="run a module")
    run.add_argument("-c", dest="text", nargs=argparse.REMAINDER, help="run a command")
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
    return _run(options, run)


def _run(options: argparse.Namespace, parser: argparse.ArgumentParser) -> int:
    start: Callable[[str, list[str], list[str], bool], int]
    # argparse ends -m and -c at a `--`, and leaves that and the rest to the script.
    if options.module is not None:
        start, words = scripts.run_module, options.module + options.script
    elif options.text is not None:
        start, words = scripts.run_command, options.text + options.script
    else:
        start, words = scripts.run_script, options.script[options.script[:1] == ["--"] :]
    if not words:
        parser.error("name a script, a module or a command to run")
    if start is scripts.run_script and not Path(words[0]).is_file():
        reason = "it is not a file" if Path(words[0]).exists() else "no such file"
        parser.error(f"cannot open script {words[0]!r}: {reason}")
    try:
        for package in options.include:
            check_name(package)
        if options.device is not None:
            devices.set_process_default(devices.resolve_device(options.device))
        devices.current_device()
    except (ValueError, devices.BackendUnavailableError) as error:
        print(f"arrayx run: {error}", file=sys.stderr)
        return 2
    try:
        with ax.profile() if options.profile else contextlib.nullcontext():
            return start(words[0], words[1:], options.include, options.jit)
    finally:
        # Only now is it known, since the program may add to `sys.path`.
        if unknown := [name for name in options.include if not is_importable(name)]:
            parser.exit(2, f"arrayx run: --include: there is no package called {unknown[0]!r}\n")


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
    import platform  # `run` should start quickly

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
