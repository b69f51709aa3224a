"""Checking the rows in turn, and reporting how each one runs."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import fnmatch
import json
import os
import warnings
from collections.abc import Collection, Iterator, Sequence
from typing import Any, TextIO

import numpy

import arrayx as ax
from arrayx_signatures.core import journal
from arrayx_signatures.core.devices import CPU
from arrayx_signatures.core.rows import Family, Kind, Reads, Row

from . import draws, gradients, standard, values
from .cases import cases_of

NATIVE, COMPOSITE, HOST, WRONG = STATUSES = ("native", "composite", "host fallback", "wrong")
PROBLEMS_SHOWN = 3
# The rows whose kernels go by another name.
KERNEL_NAMES = {
    "gather": "take checked_gather",
    "store": "copy",
    "snapshot": "copy",
    "nn.attend": "nn.attention",
    "nn.rectified": "nn.activation",
    "nn.softmax_along": "nn.softmax nn.log_softmax",
    "nn.normalized": "nn.layer_norm nn.rms_norm",
    "nn.normalized_by": "nn.batch_norm_by",
    "nn.normalization": "nn.batch_norm",
    "nn.label_entropy": "nn.cross_entropy",
    "nn.lookup": "take",
}


@dataclasses.dataclass
class Verdict:
    kind: str
    status: str = NATIVE
    """For float32, or for int32 in a row that takes no floats."""
    host_share: float | None = None
    """The fraction of that dtype's cases that used the host. One is enough to set the status."""
    dtypes: dict[str, str] = dataclasses.field(default_factory=dict)
    cases: int = 0
    problems: list[str] = dataclasses.field(default_factory=list)


def _how_it_ran(row: Row, device: str, entries: Collection[tuple[str, str]]) -> str:
    if device == CPU:
        return COMPOSITE if ax.ops[row.name].reference is None else NATIVE
    is_data_on_host = row.kind is Kind.HOST and row.reads in (Reads.NUMBERS, Reads.TEXT)
    if is_data_on_host or any(how == "host" for how, _ in entries):
        return HOST
    needs_no_kernel = (
        row.family is Family.VIEW or row.kind is Kind.HOST or row is ax.ops["transfer"].row
    )
    has_own = any(
        ("kernel", name) in entries for name in KERNEL_NAMES.get(row.name, row.name).split()
    )
    return NATIVE if needs_no_kernel or has_own else COMPOSITE


def check_row(name: str, device: str) -> Verdict:
    row = ax.ops[name].row
    verdict = Verdict(row.kind.value)
    journals: dict[str, list[journal.Entries]] = {}
    failed: set[str] = set()
    for case in cases_of(name):
        verdict.cases += 1
        try:
            with journal.kept() as entries:
                # Other dtypes in the mix, or a refusal, say nothing of how this one runs.
                if values.check(name, case, device) and not case.note.startswith("with "):
                    journals.setdefault(case.dtype.name, []).append(entries)
        except Exception as error:
            failed.add(case.dtype.name)
            verdict.problems.append(f"{case} {_described(error)}")
    for call in gradients.differentiable_calls(name):
        verdict.cases += 1
        try:
            gradients.check(call, device)
        except Exception as error:
            verdict.problems.append(f"the gradient of {call.label} {_described(error)}")
    if name == "nn.dropout":
        verdict.problems += draws.problems(device)
    verdict.dtypes = {
        dtype: _how_it_ran(row, device, set().union(*seen)) for dtype, seen in journals.items()
    }
    if seen := journals.get("float32") or journals.get("int32"):
        verdict.host_share = sum(_how_it_ran(row, device, one) == HOST for one in seen) / len(seen)
    verdict.dtypes |= dict.fromkeys(failed, WRONG)
    usual = verdict.dtypes.get("float32") or verdict.dtypes.get("int32")
    verdict.status = WRONG if verdict.problems else usual or (NATIVE if device == CPU else HOST)
    return verdict


def _described(error: Exception) -> str:
    is_mismatch = isinstance(error, values.Mismatch)
    return str(error) if is_mismatch else f"raised {type(error).__name__}: {error}"


@contextlib.contextmanager
def checking_on(device: str) -> Iterator[None]:
    policy, os.environ["ARRAYX_FALLBACK"] = os.environ.get("ARRAYX_FALLBACK", ""), "allow"
    try:
        with (
            ax.default_device(device),
            draws.shared_with_the_cpu(device),
            warnings.catch_warnings(),
            numpy.errstate(all="ignore"),
        ):
            warnings.simplefilter("ignore")
            yield
    finally:
        os.environ["ARRAYX_FALLBACK"] = policy


def select_rows(patterns: Sequence[str]) -> list[str]:
    for pattern in patterns:
        if not fnmatch.filter(ax.ops, pattern):
            raise ValueError(f"no row matches {pattern!r}")
    return [name for name in ax.ops if any(fnmatch.fnmatch(name, one) for one in patterns or "*")]


def run(device: str, names: Sequence[str], json_file: TextIO | None = None) -> int:
    """Print a line for each row, then a summary. Returns the exit status."""
    verdicts: dict[str, Verdict] = {}
    with checking_on(device):
        for number, name in enumerate(names, 1):
            # The name comes first, so that a crash in a driver shows where it was.
            print(f"[{number:3}/{len(names)}] {name:39} ", end="", flush=True)
            verdict = verdicts[name] = check_row(name, device)
            print(verdict.status, *_indented(verdict.problems), sep="\n")
        of_the_standard = list(standard.problems(device))
    print(
        f"array API: {WRONG if of_the_standard else 'right'}", *_indented(of_the_standard), sep="\n"
    )

    counts = collections.Counter(verdict.status for verdict in verdicts.values())
    summary: dict[str, Any] = {status: counts[status] for status in STATUSES}
    print(f"{device}: {', '.join(f'{count} {status}' for status, count in summary.items())}")
    primitives = [
        verdict.status in (NATIVE, COMPOSITE)
        for name, verdict in verdicts.items()
        if verdict.kind == "primitive" and verdict.dtypes and ax.ops[name].row.family != Family.VIEW
    ]
    summary |= {"primitives": len(primitives), "primitives without the host": sum(primitives)}
    print(f"{sum(primitives)} of {len(primitives)} primitives run float32 without the host")
    if json_file is not None:
        rows = {name: dataclasses.asdict(verdict) for name, verdict in verdicts.items()}
        versions = {"arrayx": ax.__version__, "numpy": numpy.__version__}
        report = {"device": device, "versions": versions, "summary": summary, "rows": rows}
        json.dump(report | {"array_api": of_the_standard}, json_file, indent=1)
    return int(bool(counts[WRONG] or of_the_standard))


def _indented(problems: Sequence[str]) -> list[str]:
    more = [f"and {len(problems) - PROBLEMS_SHOWN} more"] if len(problems) > PROBLEMS_SHOWN else []
    return [f"    {line}" for line in (*problems[:PROBLEMS_SHOWN], *more)]
