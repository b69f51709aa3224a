"""Rules about the source itself, which no linter knows."""

import re

from folders import ROOT

SOURCES = [
    path
    for folder in ("signatures", "grad", "arrayx/_jit")
    for pattern in ("*.py", "*.pxi", "*.pyx")
    for path in (ROOT / folder).rglob(pattern)
]


def lines_matching(pattern):
    return [
        f"{path.name}: {line.strip()}"
        for path in SOURCES
        for line in path.read_text().splitlines()
        if re.search(pattern, line)
    ]


def test_no_row_is_told_by_its_name():
    assert len(SOURCES) > 100
    assert (
        lines_matching(r"""(row\.name|op\.__name__)( (==|!=|in|not in) ["(_A-Z]|\.\w+swith)""")
        == []
    )


def test_modules_are_loaded_late_in_one_way():
    assert lines_matching(r"import_module") == ["lazy.py: loaded = importlib.import_module(module)"]
