"""The report of a run, in Markdown."""

from __future__ import annotations

import collections
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from supervision import CUT_SHORT, NOT_RUN, PASSED, SKIPPED, Stage

DETAIL_CHARACTERS, CUT_CHARACTERS, DETAILED_FAILURES, NAMED_ITEMS = 4000, 800, 200, 10


def tally(stage: Stage) -> str:
    counts = collections.Counter(status for status, _ in stage.results.values())
    text = ", ".join(f"{count} {status}" for status, count in counts.items()) or "nothing ran"
    return text if stage.every == 1 else f"{text} (a sample of 1 in {stage.every})"


def report(verdict: str, facts: Mapping[str, str], stages: Sequence[Stage]) -> str:
    lines = [f"# arrayx on this machine: {verdict}", ""]
    for name, text in facts.items():
        lines += [f"- {name}:", *_block(text)] if "\n" in text else [f"- {name}: {text}"]
    rows = [[x.name, f"{x.elapsed:.0f}", str(x.workers), tally(x)] for x in stages]
    lines += ["", *_table(["Stage", "Seconds", "Processes", "Items"], rows)]
    for stage in stages:
        if section := [*_figures(stage), *_notes(stage), *_failures(stage)]:
            lines += ["", f"## {stage.name}", "", *section]
    return "\n".join(lines) + "\n"


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    cells = [titles, ["---"] * len(titles), *rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells]


def _block(text: str) -> list[str]:
    if len(text) > DETAIL_CHARACTERS:
        half = DETAIL_CHARACTERS // 2
        errors = re.findall(r"(?m)^.{0,200}error: .{0,200}", text[half:-half])  # a compiler's
        text = "\n...\n".join([text[:half], *errors[:NAMED_ITEMS], text[-half:]])
    return ["````text", text.strip(), "````"]


def _figures(stage: Stage) -> list[str]:
    """A timing's item is called "contestant: workload", and its detail is in seconds."""
    times: dict[str, dict[str, float]] = {}
    for item, (_, detail) in stage.results.items():
        if isinstance(detail, float):
            contestant, _, workload = item.partition(": ")
            times.setdefault(workload, {})[contestant] = detail
    everyone = sorted({name for row in times.values() for name in row})
    rows = []
    for workload, row in times.items():
        ours = [time for name, time in row.items() if name.startswith("arrayx")]
        peers = [time for name, time in row.items() if not name.startswith("arrayx")]
        cells = [f"{1e3 * row[name]:.3f}" if name in row else "" for name in everyone]
        rows.append([workload, *cells, f"{min(peers) / min(ours):.2f}x" if ours and peers else ""])
    titles = ["Milliseconds a call", *everyone, "arrayx's best speed, against the peers' best"]
    return [*_table(titles, rows), ""] if rows else []


def _notes(stage: Stage) -> Iterator[str]:
    """The items that share a remark, such as the reason for a skip, are counted together."""
    groups: dict[str, list[str]] = {}
    for item, (status, detail) in stage.results.items():
        if status in (SKIPPED, NOT_RUN) or (
            status == PASSED and stage.name.startswith("conformance")
        ):
            groups.setdefault(f"{status} ({detail})" if detail else status, []).append(item)
    for remark, items in groups.items():
        more = "; ..." if len(items) > NAMED_ITEMS else ""
        yield f"- {len(items)} {remark}: {'; '.join(items[:NAMED_ITEMS])}{more}"


def _failures(stage: Stage) -> Iterator[str]:
    failures = [x for x in stage.results.items() if x[1][0] not in (PASSED, SKIPPED, NOT_RUN)]
    for number, (item, (status, detail)) in enumerate(failures):
        yield from ["", f"### {status.upper()}: {item}"]
        if detail and number < DETAILED_FAILURES:
            yield from _block(detail[:CUT_CHARACTERS] if status == CUT_SHORT else detail)
