"""Run the installed NumPy's own tests against a NumPy replacement.

    python tools/numpy_suite arrayx
    python tools/numpy_suite arrayx --set public --failures failures.txt
    python tools/numpy_suite arrayx lib/tests/test_twodim_base.py

Needs numpy 2, pytest 8 or later, and hypothesis. The last line of output is
"passed P of N (xx.x%)".

What is replaced
    Each test file is copied to a temporary directory with its imports
    rewritten, so that in that file alone every public name of numpy and its
    submodules comes from MODULE. A name taken from a private module
    (numpy._core.arange) comes from MODULE too if NumPy exports the same object
    publicly. Other private names, numpy.testing and numpy.typecodes (which only
    parametrises tests) stay NumPy's. MODULE's arrays are converted to NumPy's
    on their way into the comparing assertions.
    A name that MODULE lacks fails the tests that use it, or the whole file if
    it is needed while the file is imported.

What is counted
    Each file is first run with NumPy itself (the result is cached in the
    temporary directory). A test belongs to N if, in that run, it passed, used
    a replaced name, and used none of NumPy's internals. Tests marked slow or
    needing much memory are left out, and a parametrised test contributes a
    fixed sample of at most --max-cases cases. A test of N that is skipped, is
    not collected, crashes or runs out of time with MODULE has failed.

The figure depends on the NumPy version, so compare runs on one version only.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy
import pytest

from bridge import REPLACED, write_rewritten
from worker import Job, Reference, work

SETS = {
    "public": (
        "_core/tests/test_arrayprint.py",
        "_core/tests/test_einsum.py",
        "_core/tests/test_indexing.py",
        "_core/tests/test_multiarray.py",
        "_core/tests/test_numeric.py",
        "_core/tests/test_shape_base.py",
        "_core/tests/test_umath.py",
        "fft/tests/test_pocketfft.py",
        "lib/tests/test_arraysetops.py",
        "lib/tests/test_function_base.py",
        "lib/tests/test_index_tricks.py",
        "lib/tests/test_io.py",
        "lib/tests/test_nanfunctions.py",
        "lib/tests/test_twodim_base.py",
        "lib/tests/test_type_check.py",
        "linalg/tests/test_linalg.py",
        "random/tests/test_generator_mt19937.py",
    ),
}

NUMPY_ROOT = Path(numpy.__file__).parent
NETWORK_FILES = {"test__datasource.py"}

WORKER_FLAG = "--worker"


@dataclass
class Run:
    """Everything the journal says about one file."""

    collected: list[str] = field(default_factory=list)
    errors: dict[str, str | None] = field(default_factory=dict)
    uses: dict[str, list[str]] = field(default_factory=dict)
    problem: str | None = None
    complete: bool = False

    @classmethod
    def read(cls, journal: Path) -> Run:
        run = cls()
        for line in journal.read_text(encoding="utf-8").split("\n")[:-1]:
            event = json.loads(line)
            if "test" in event:
                run.errors[event["test"]] = event["error"]
                run.uses[event["test"]] = event["uses"]
            else:
                run = replace(run, **event)
        return run


def start_worker(job: Job, timeout: float) -> str:
    """Run a job in a process of its own and return the last line it printed."""
    job_file, log_file = job.path.with_name("job.pickle"), job.path.with_name("log.txt")
    job_file.write_bytes(pickle.dumps(job))
    search_path = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, [*search_path, "."])),
        "PYTHONHASHSEED": "0",
        "PYTEST_ADDOPTS": "",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "NPY_AVAILABLE_MEM": "0",
    }
    with log_file.open("wb") as log:
        subprocess.run(
            [sys.executable, Path(__file__).resolve(), WORKER_FLAG, job_file],
            cwd=job.path.parent,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            timeout=timeout,
            check=False,
        )
    return log_file.read_text(errors="replace").strip().rpartition("\n")[2]


def run_file(name: str, module: str, reference: Reference | None, args: argparse.Namespace) -> Run:
    """Run one file, carrying on after a test that brings the process down."""
    deadline = time.monotonic() + args.timeout * (1 if reference else 10)
    with tempfile.TemporaryDirectory(prefix="numpy-suite-") as directory:
        path = write_rewritten(NUMPY_ROOT / name, Path(directory))
        job = Job(module, path, args.max_cases, args.test_timeout, reference)
        job.journal.touch()
        while True:
            try:
                last_line = start_worker(job, deadline - time.monotonic())
            except subprocess.TimeoutExpired:
                return replace(Run.read(job.journal), problem="file timed out")
            run = Run.read(job.journal)
            if run.complete:
                return run
            if job.finished == run.errors.keys():
                return replace(run, problem=f"could not run: {last_line}")
            job = replace(job, finished=frozenset(run.errors))


def load_reference(name: str, args: argparse.Namespace) -> tuple[Reference, Run | None]:
    """Return the reference for a file, and NumPy's run if one had to be made."""
    key = (name, args.max_cases, numpy.__version__, pytest.__version__, sys.version)
    digest = hashlib.sha256(repr(key).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    cache = Path(tempfile.gettempdir(), "numpy-suite-cache", digest.hexdigest())
    if cache.exists():
        return Reference(**json.loads(cache.read_text(encoding="utf-8"))), None
    run = run_file(name, "numpy", None, args)
    if run.problem:
        sys.exit(f"{name} does not run with NumPy itself: {run.problem}")
    counted = [
        test for test, error in run.errors.items() if error is None and run.uses[test] == [REPLACED]
    ]
    reference = Reference(run.collected, counted)
    cache.parent.mkdir(exist_ok=True)
    draft = cache.with_suffix(f".{os.getpid()}")
    draft.write_text(json.dumps(vars(reference)), encoding="utf-8")
    draft.replace(cache)
    return reference, run


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("module", metavar="MODULE", help="the module to test, such as arrayx")
    add(
        "files",
        metavar="FILE",
        nargs="*",
        help="test files, relative to numpy's folder",
    )
    add("--set", nargs="+", default=[], help="'public' (the default) or test files")
    add("--failures", metavar="FILE", type=Path, help="list failing tests in this file")
    add("--max-cases", type=int, default=25, help="cases per test function (25)")
    add("--timeout", type=float, default=300, help="seconds per file (300)")
    add("--test-timeout", type=float, default=60, help="seconds per test (60)")
    args = parser.parse_intermixed_args()
    if min(args.max_cases, args.timeout, args.test_timeout) <= 0:
        parser.error("--max-cases and the timeouts must be positive")
    chosen = [*args.set, *args.files] or ["public"]
    args.files = list(dict.fromkeys(f for name in chosen for f in SETS.get(name, [name])))
    for name in args.files:
        if not (NUMPY_ROOT / name).is_file():
            parser.error(f"NumPy {numpy.__version__} has no test file {name}")
        if Path(name).name in NETWORK_FILES:
            parser.error(f"{name} opens network connections")
    return args


def main() -> int:
    args = parse_arguments()
    print(f"{args.module} on the tests of NumPy {numpy.__version__}", flush=True)
    failures: list[str] = []
    rates: list[float] = []
    total = 0
    for name in args.files:
        reference, run = load_reference(name, args)
        if not reference.counted:
            print(f"{name:<52} no tests to count", flush=True)
            continue
        if run is None or args.module != "numpy":
            run = run_file(name, args.module, reference, args)
        failed = [
            f"{name}::{test}\t{error}\n"
            for test in reference.counted
            if (error := run.errors.get(test, run.problem or "not collected"))
        ]
        count = len(reference.counted)
        passed = count - len(failed)
        failures += failed
        rates.append(passed / count)
        total += count
        note = f"  {run.problem[:100]}" if run.problem else ""
        print(f"{name:<52} {passed:>5} of {count:>5} {rates[-1]:>7.1%}{note}", flush=True)
    if args.failures:
        args.failures.write_text("".join(failures), encoding="utf-8", errors="replace")
    if not total:
        sys.exit("no tests to count")
    passed = total - len(failures)
    print(f"mean of per-file pass rates {statistics.fmean(rates):.1%}")
    print(f"passed {passed} of {total} ({passed / total:.1%})")
    return 0


if __name__ == "__main__":
    if sys.argv[1:2] == [WORKER_FLAG]:
        sys.exit(work(pickle.loads(Path(sys.argv[2]).read_bytes())))
    sys.exit(main())
