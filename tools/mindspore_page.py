"""Writes the part of docs/mindspore.md that follows its notice, from the table and the cases."""

import collections
import inspect
from collections.abc import Iterator
from pathlib import Path

from arrayx import mindspore
from mindspore_cases import CASES, JUDGED
from mindspore_oracle import stored

PAGE = Path(__file__).parents[1] / "docs" / "mindspore.md"
OPERATORS = [getattr(mindspore, name) for name in sorted(mindspore.__all__, key=str.lower)]


def oracles() -> dict[str, list[str]]:
    """What each operator is checked against, with the most used first."""
    counts = collections.defaultdict(collections.Counter)
    for case in CASES:
        counts[case.name][stored.read(case.family)[case.label]["by"]] += 1
    for case in JUDGED:
        counts[case.name][case.by] += 1
    return {name: [by for by, _ in count.most_common()] for name, count in counts.items()}


def shared_notes(heading: str, notes: list[tuple[str, str]]) -> Iterator[str]:
    """A table with one line for each note, and all the operators that have it."""
    names = collections.defaultdict(set)
    for name, note in notes:
        names[" ".join(note.split())].add(name)
    yield f"| Operators | {heading} |\n|---|---|"
    for listed, note in sorted((", ".join(sorted(each)), note) for note, each in names.items()):
        yield f"| {listed} | {cell(note)} |"


def cell(text: str) -> str:
    return text.replace("|", "\\|")


def inferences() -> Iterator[tuple[str, str]]:
    for op in OPERATORS:
        for paragraph in inspect.getdoc(op.row.declaration).split("\n\n"):
            if paragraph.startswith("Inferred:"):
                note = paragraph.removeprefix("Inferred:").strip()
                yield op.__name__, note[0].upper() + note[1:]


def lines(notice: str) -> Iterator[str]:
    marker = f"<!-- From here on: {notice} -->"
    yield PAGE.read_text().partition(marker)[0] + marker
    yield "\n## Faults that are not copied\n"
    yield "In these cases arrayx gives the mathematical answer, and MindSpore 2.7.0 does not.\n"
    yield from shared_notes("In MindSpore", [(x.name, x.fault) for x in CASES if x.fault])
    yield "\n## Inferred semantics\n"
    yield "MindSpore leaves these points open, and runs none on a CPU. Ascend may differ.\n"
    yield from shared_notes("Here", list(inferences()))

    checked = oracles()
    count = sum("MindSpore" in names for names in checked.values())
    yield "\n## The operators\n"
    yield f"MindSpore itself is the oracle for {count} of the {len(OPERATORS)}."
    yield '"NumPy" stands for a plain formula, written apart from the operator.'
    yield "\n| Operator | Usual function | Checked against |\n|---|---|---|"
    for op in OPERATORS:
        usual = ", ".join(f"`{name}`" for name in op.row.counterpart.split())
        yield f"| `{op.__doc__.splitlines()[0]}` | {usual} | {', '.join(checked[op.__name__])} |"
