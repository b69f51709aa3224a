"""MindSpore's operators, each with its arrayx spelling and an independent oracle.

Every module here adds entries. `test_catalog.py` runs them, and docs/mindspore.md lists them.
"""

import importlib
import pkgutil

from ._entries import ENTRIES, OMITTED

for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")


def page(notice):
    yield f"# MindSpore's operators\n\n<!-- {notice} -->\n"
    yield "How to write each eager operator of MindSpore 2.7, after `import arrayx as ax` and"
    yield "`from arrayx import nn`. The tests run every spelling, and its gradient, against the"
    yield "oracle named beside it. A gradient operator is the pullback of its forward operator."
    yield "`rng` is a generator from `ax.random.default_rng`.\n"
    yield "| Operator | arrayx | Checked against |\n|---|---|---|"
    rows = {name: entry for entry in ENTRIES for name in entry.operators}
    for name in sorted(rows, key=str.lower):
        spelling = rows[name].shown_as(name).replace("|", "\\|")
        yield f"| {name} | `{spelling}` | {rows[name].oracle_name} |"
    if OMITTED:
        yield "\n## Not provided\n\n| Operator | Reason |\n|---|---|"
        yield from (f"| {name} | {OMITTED[name]} |" for name in sorted(OMITTED, key=str.lower))
