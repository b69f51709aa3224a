"""The manual's programs and commands run and print what it says, and its links lead somewhere."""

import importlib
import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from arrayx._cli import main
from folders import ROOT, SUPPORT
from public_interface import command_lines, variables
from row_calls import NO_DERIVATIVE

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CHANGES_THE_SOURCE = ROOT / "docs" / "adding-an-operation.md"
QUOTES_THE_SOURCE = ROOT / "docs" / "architecture.md"
NEEDS_A_GPU = ROOT / "docs" / "cuda.md"
FENCED = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```$")


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def blocks(page, language):
    return [text for kind, text in FENCED.findall(page.read_text()) if kind == language]


def programs(page):
    """Each Python block, and what it prints if a text block follows it."""
    found = [*FENCED.findall(page.read_text()), ("", "")]
    return [
        (code, after if next_kind == "text" else None)
        for (kind, code), (next_kind, after) in itertools.pairwise(found)
        if kind == "python"
    ]


def prose(page):
    return FENCED.sub("", page.read_text())


@each_page(
    [
        pytest.param(page, marks=[pytest.mark.cuda] if page == NEEDS_A_GPU else [])
        for page in PAGES
        if programs(page) and page not in (CHANGES_THE_SOURCE, QUOTES_THE_SOURCE)
    ]
)
def test_programs_print_what_the_page_shows(page, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}  # a block may go on from the page's earlier ones
    for number, (code, shown) in enumerate(programs(page)):
        (file := tmp_path / f"block_{number}.py").write_text(code)  # so that it can be rewritten
        exec(compile(code, str(file), "exec"), names)
        printed = capsys.readouterr().out
        assert shown in (None, printed), printed


def test_the_architecture_page_quotes_code_that_runs():
    source = "".join(path.read_text() for path in ROOT.glob("signatures/*/table/*.py"))
    quoted = blocks(QUOTES_THE_SOURCE, "python")
    assert quoted and [code for code in quoted if code not in source] == []


def test_the_added_operations_work_in_a_copy_of_the_source(tmp_path):
    roots = {"": "arrayx"} | {name: f"arrayx_{name}" for name in ("backends", "grad", "signatures")}
    for root, package in roots.items():
        shutil.copytree(importlib.import_module(package).__path__[0], tmp_path / root / package)
    *additions, (check, shown) = programs(CHANGES_THE_SOURCE)
    for code, _ in additions:
        path = tmp_path / code.splitlines()[0].removeprefix("# ")
        path.write_text(f"{path.read_text()}\n\n{code}")
    check += """
from arrayx._cli import main
from pretend_device import PretendBackend

np.backend.register("pretend", PretendBackend)
for device in ("cuda", "pretend"):
    rows = ["--rows", "nn.squareplus", "special.exp10"]
    assert main(["conformance", "--device", device, "--json", device, *rows]) == 0
"""
    search = os.pathsep.join([*(str(tmp_path / root) for root in roots), str(SUPPORT)])
    done = subprocess.run(
        [sys.executable, ROOT / "tests" / "simulate.py", "cuda", sys.executable, "-c", check],
        env=os.environ | {"PYTHONPATH": search},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and done.stdout.startswith(shown), done.stdout + done.stderr
    rows = json.loads((tmp_path / "cuda").read_text())["rows"]
    statuses = {name: row["status"] for name, row in rows.items()}
    assert statuses == {"nn.squareplus": "composite", "special.exp10": "native"}


COMMANDS = [
    shlex.split(line, comments=True)[1:]
    for page in PAGES
    for block in blocks(page, "sh")
    for line in block.splitlines()
    if line.startswith("arrayx ")
]


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_commands_run(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if words[0] == "conformance":
        words = [re.sub(r"^\w+:\d$", "pretend:0", word) for word in words]
        assert main([*words, "--rows", "negative"]) == 0
    else:
        Path("my_script.py").write_text("import numpy\nprint(type(numpy.ones(1)))")
        assert "arrayx" in subprocess.check_output(
            [sys.executable, "-m", "arrayx", *words], text=True
        )


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@each_page(PAGES)
def test_links_and_paths_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]*)\)", re.sub("`.*?`", "", prose(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    folders = "arrayx|benchmarks|docs|examples|tests|tools"
    paths = re.findall(rf"(?<![\w/.])(?:{folders})/[\w/.-]*[\w/]", page.read_text())
    assert broken + [path for path in paths if not (ROOT / path).exists()] == []


def test_every_page_is_in_the_readme_and_every_block_has_a_known_language():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    languages = {kind for page in PAGES for kind, _ in FENCED.findall(page.read_text())}
    assert languages <= {"python", "sh", "text", "toml"}  # or a program could go unrun


def test_a_stale_support_column_is_reported(tmp_path):
    def checked(status, host_share):
        report = tmp_path / "report.json"
        rows = {"add": {"status": status, "host_share": host_share}}
        report.write_text(json.dumps({"device": "cuda:1", "rows": rows}))
        command = [sys.executable, ROOT / "tools" / "support.py", "--check", report]
        return subprocess.run(command, capture_output=True, text=True)

    assert checked("native", 0).returncode == 0
    stale = checked("host fallback", 1)
    assert stale.returncode == 1 and "add on cuda is host, not kernel" in stale.stdout
    assert "add on cuda is mostly" in checked("host fallback", 0.1).stdout


def test_the_manual_lists_every_setting_and_flag():
    manual = (ROOT / "docs" / "usage.md").read_text()
    flags = re.findall(r"--[\w-]+", " ".join(command_lines()))
    assert [word for word in (*variables(), *flags) if word not in manual] == []


def test_the_manual_lists_every_row_with_no_derivative():
    page = (ROOT / "docs" / "transforms.md").read_text()
    section = page.partition("## What has no derivative")[2].partition("\n## ")[0]
    assert NO_DERIVATIVE - set(re.findall(r"`([\w.]+)`", section)) == set()
