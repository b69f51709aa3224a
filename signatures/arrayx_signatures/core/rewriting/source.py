"""From running code to its rewritten form, by way of its source.

Source is trusted only if it compiles to code that equals the running code. Where there is none,
or it has been edited since, the code is left as it is.
"""

from __future__ import annotations
import __future__

import ast
import contextlib
import functools
import linecache
import marshal
import os
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from types import CodeType
from typing import Any

from ... import lazy
from .. import disk
from ..scope import Namespace

PLACEHOLDER = "\0arrayx "

_syntax = lazy.Module(f"{__package__}.syntax")
_NO_FILE = "<arrayx rewriting>"
_QUIET = ("ignore", None, Warning, re.compile(_NO_FILE), 0)

unsaved: dict[str, str] = {}
"""Source that `linecache` cannot find, by file name."""


class Origin:
    """The last constant of rewritten code."""

    def __init__(self, code: CodeType, rewritten_by: str) -> None:
        self.code, self.rewritten_by = code, rewritten_by


def origin_of(code: CodeType) -> Origin | None:
    last = code.co_consts[-1] if code.co_consts else None
    return last if type(last) is Origin else None


def original(code: CodeType) -> CodeType:
    """The code as Python compiled it."""
    origin = origin_of(code)
    return code if origin is None else origin.code


def rewritten(
    code: CodeType, namespace: Namespace, by: str, helpers: Mapping[str, Any]
) -> CodeType:
    """`code` after the pass called `by`, with `helpers` for its placeholders; or else itself.

    `namespace` is its globals.
    """
    if os.environ.get("ARRAYX_REWRITE") == "0":
        return code
    source = original(code)
    flags = source.co_flags & __future__.annotations.compiler_flag
    forms = ("pytest",) if "@pytest_ar" in namespace else ("module", "statements")
    for text in _texts(source.co_filename, namespace):
        for form in forms:
            if (template := _templates(text, form, flags, by).get(source)) is not None:
                return _planted(template, source, by, helpers)
    return code


def _texts(file: str, namespace: Namespace) -> Iterator[str]:
    """What may be the source: the text that tracebacks show, and then what the file now holds."""
    if file in unsaved:
        yield unsaved[file]
    for _ in range(2):
        if lines := linecache.getlines(file, dict(namespace)):
            yield "".join(lines)
        linecache.checkcache(file)


@functools.lru_cache(maxsize=256)
def _templates(text: str, form: str, flags: int, by: str) -> dict[CodeType, CodeType]:
    """For each code object that `text` compiles to, what it compiles to after a pass."""
    key = repr((_version(form), form, flags, by)) + text
    if (stored := disk.read("rewritten", key)) is not None:
        pairs = marshal.loads(stored)
    else:
        try:
            with _without_warnings():
                pairs = _compile_twice(text, form, flags, getattr(_syntax, by))
        except (SyntaxError, ValueError, RecursionError):
            return {}
        disk.write("rewritten", key, marshal.dumps(pairs))
    templates = {}
    while pairs:
        plain, template = pairs.pop()
        templates[plain] = template
        pairs += _nested_pairs(plain, template)
    return templates


@functools.cache
def _version(form: str) -> tuple[Any, ...]:
    """All that the result of compiling depends on, besides the text."""
    passes = os.stat(os.path.join(os.path.dirname(__file__), "syntax.py"))
    pytest = sys.modules["pytest"].__version__ if form == "pytest" else None
    return sys.version, sys.flags.optimize, sys._xoptions, passes.st_mtime, passes.st_size, pytest


@contextlib.contextmanager
def _without_warnings() -> Iterator[None]:
    """Python gave them when it compiled the text. `catch_warnings` would affect all threads."""
    filters: Any = warnings.filters
    filters.insert(0, _QUIET)
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):
            filters.remove(_QUIET)


def _compile_twice(
    text: str, form: str, flags: int, make_pass: Callable[[ast.Module], ast.NodeTransformer]
) -> list[tuple[CodeType, CodeType]]:
    def compiled(unit: Any) -> CodeType:
        mode = "single" if isinstance(unit, ast.Interactive) else "exec"
        return compile(unit, _NO_FILE, mode, flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)  # type: ignore[no-any-return]

    pairs = []
    for unit in _units(text, form):
        plain = compiled(unit)
        pairs.append((plain, compiled(make_pass(unit).visit(unit))))
    return pairs


def _units(text: str, form: str) -> list[Any]:
    """The trees that were compiled, if the text was run in this form."""
    tree = ast.parse(text, _NO_FILE)
    if form == "pytest":
        sys.modules["_pytest.assertion.rewrite"].rewrite_asserts(tree, text.encode(), _NO_FILE)
    if form != "statements":
        return [tree]
    # A notebook compiles each statement alone, and may print its value.
    printed = [ast.Interactive([each]) for each in ast.parse(text, _NO_FILE).body]
    return [ast.Module([each], []) for each in tree.body] + printed


def _nested_pairs(plain: CodeType, template: CodeType) -> list[tuple[CodeType, CodeType]]:
    """The code objects directly inside each, matched by name and line, and then in order."""
    groups: defaultdict[tuple[str, int], tuple[list[CodeType], ...]] = defaultdict(lambda: ([], []))
    for side, code in enumerate((plain, template)):
        for inner in code.co_consts:
            if type(inner) is CodeType:
                groups[inner.co_name, inner.co_firstlineno][side].append(inner)
    matched = [(old, new) for old, new in groups.values() if len(old) == len(new)]
    return [pair for old, new in matched for pair in zip(old, new, strict=True)]


def _planted(template: CodeType, source: CodeType, by: str, helpers: Mapping[str, Any]) -> CodeType:
    """The template, ready to run in place of `source`."""
    if template == source and template is not source:
        return source
    sources = {id(new): old for old, new in _nested_pairs(source, template)}

    def filled(constant: Any) -> Any:
        if type(constant) is CodeType:
            return _planted(constant, sources.get(id(constant), constant), by, helpers)
        if type(constant) is str and constant.startswith(PLACEHOLDER):
            return helpers[constant.removeprefix(PLACEHOLDER)]
        return constant

    constants = (*map(filled, template.co_consts), Origin(source, by))
    return template.replace(co_consts=constants, co_filename=source.co_filename)
