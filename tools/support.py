"""Keeps support.csv, which says how each backend runs each row, from conformance reports.

The reference pages are written from that file, so that writing them needs no device.
"""

import argparse
import collections
import csv
import json
import sys
from pathlib import Path

FILE = Path(__file__).with_name("support.csv")
BACKENDS = ("cpu", "cuda", "ascend", "torch")
WORDS = {"native": "kernel", "composite": "rows", "host fallback": "host", "wrong": "wrong"}


def read() -> dict[str, dict[str, str]]:
    """For any row, a word for each backend."""
    table = collections.defaultdict(lambda: dict.fromkeys(BACKENDS, "unchecked"))
    with FILE.open(newline="") as file:
        table.update({line.pop("row"): line for line in csv.DictReader(file)})
    return table


def word_for(verdict: dict) -> str:
    is_rarely_on_host = 0 < (verdict["host_share"] or 0) <= 0.5 and verdict["status"] != "wrong"
    return "mostly" if is_rarely_on_host else WORDS[verdict["status"]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--check", action="store_true", help="only compare")
    parser.add_argument("reports", nargs="+", type=Path, help="from `arrayx conformance --json`")
    options = parser.parse_args()
    table, changes = read(), []
    for path in options.reports:
        report = json.loads(path.read_text())
        backend = report["device"].partition(":")[0]
        if backend not in BACKENDS:
            parser.error(f"{path} is about {backend}, which the reference does not list")
        for name, verdict in report["rows"].items():
            if name.startswith("mindspore."):  # their page has no such columns
                continue
            old, new = table[name][backend], word_for(verdict)
            if old != new:
                changes.append(f"{name} on {backend} is {new}, not {old}")
                table[name][backend] = new
    if options.check:
        for change in changes:
            print(f"{FILE.name} is out of date: {change}; run tools/support.py on a new report")
        return bool(changes)
    lines = [("row", *BACKENDS), *((name, *table[name].values()) for name in sorted(table))]
    FILE.write_text("".join(",".join(line) + "\n" for line in lines))
    return 0


if __name__ == "__main__":
    sys.exit(main())
