"""Writes the page that lists the twins of SciPy's functions."""

from collections.abc import Iterator

from arrayx._scipy import twins

INTRODUCTION = """\
# SciPy functions that differentiate

<!-- Written by tools/generate.py from the twins in arrayx/_scipy/. -->

Each of these takes SciPy's arguments, and differentiates in both modes. [The guide](scipy.md) has
examples, and the limits that they share. An option that has no derivative raises an error."""


def lines() -> Iterator[str]:
    yield INTRODUCTION
    for subpackage in twins.SUBPACKAGES:
        twins.load(subpackage)
    sections: dict[str, dict[str, list[str]]] = {name: {} for name in twins.SUBPACKAGES}
    for name, twin in sorted(twins.by_name.items(), key=lambda item: item[0].lower()):
        subpackage = str(twins.subpackage_of(name))
        short = name.removeprefix(f"{subpackage}.")
        sections[subpackage].setdefault(" ".join(twin.limits.split()), []).append(f"`{short}`")
    for subpackage, by_limits in sections.items():
        yield f"\n## scipy.{subpackage}\n\n| Names | Limits |\n|---|---|"
        for limits in sorted(by_limits, key=bool):
            yield f"| {', '.join(by_limits[limits])} | {limits} |"
