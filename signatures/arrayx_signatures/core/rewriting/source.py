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
from ..interop.callers import pickles_as_numpy
from ..scope import Namespace

PLACEHOLDER = "\0arrayx "

_syntax = lazy.Module(f"{__package__}.syntax")
_NO_FILE = "<arrayx rewriting>"
_QUIET = ("ignore", None, Warning, re.compile(_NO_FILE), 0)

Template = tuple[CodeType, list[tuple[int, str]], list[tuple[int, int, Any]]] | None
"""Rewritten code with gaps among its constants, or None where a pass has changed nothing.

The first list has the place and name of each placeholder. The second has, for each code object
inside, its place here, its place in the original, and its own template.
"""
Pair = tuple[CodeType, Template]

unsaved: dict[str, str] = {}
"""Source that `linecache` cannot find, by file name."""


class Origin:
    """The last constant of rewritten code."""

    def __init__(self, code: CodeType, rewritten_by: str) -> None:
        self.code, self.rewritten_by = code, rewritten_by

    def __reduce__(self) -> tuple[Any, ...]:
        return (type(None), ()) if pickles_as_numpy() else (Origin, (self.code, self.rewritten_by))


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
            for plain, template in _candidates(_compiled(text, form, flags, by), source):
                if plain == source:
                    return _planted(template, source, by, helpers)
    return code


def _candidates(pairs: list[Pair], source: CodeType) -> Iterator[Pair]:
    """The code objects, at any depth, that have the name and line of `source`."""
    for plain, template in pairs:
        if (plain.co_name, plain.co_firstlineno) == (source.co_name, source.co_firstlineno):
            yield plain, template
        if template is not None and plain.co_firstlineno <= source.co_firstlineno:
            inner = [(plain.co_consts[old], nested) for _, old, nested in template[2]]
            yield from _candidates(inner, source)


def _texts(file: str, namespace: Namespace) -> Iterator[str]:
    """What may be the source: the text that tracebacks show, and then what the file now holds."""
    if file in unsaved:
        yield unsaved[file]
    for _ in range(2):
        if lines := linecache.getlines(file, dict(namespace)):
            yield "".join(lines)
        linecache.checkcache(file)


@functools.lru_cache(maxsize=64)
def _compiled(text: str, form: str, flags: int, by: str) -> list[Pair]:
    """What `text` compiles to, and the templates that a pass makes of that."""
    key = repr((_version(form), form, flags, by)) + text
    if (stored := disk.read("rewritten", key)) is not None:
        return marshal.loads(stored)  # type: ignore[no-any-return]
    try:
        with _without_warnings():
            pairs = _compile_twice(text, form, flags, getattr(_syntax, by))
    except (SyntaxError, ValueError, RecursionError):
        return []
    disk.write("rewritten", key, marshal.dumps(pairs))
    return pairs


@functools.cache
def _version(form: str) -> tuple[Any, ...]:
    """All that the result of compiling depends on, besides the text."""
    folder = os.path.dirname(__file__)
    files = [os.stat(os.path.join(folder, f"{name}.py")) for name in ("names", "source", "syntax")]
    ours = [(file.st_mtime, file.st_size) for file in files]
    pytest = sys.modules["pytest"].__version__ if form == "pytest" else None
    return sys.version, sys.flags.optimize, sys._xoptions, ours, pytest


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
) -> list[Pair]:
    def compiled(unit: Any) -> CodeType:
        mode = "single" if isinstance(unit, ast.Interactive) else "exec"
        return compile(unit, _NO_FILE, mode, flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)  # type: ignore[no-any-return]

    pairs = []
    for unit in _units(text, form):
        plain = compiled(unit)
        pairs.append((plain, _template(plain, compiled(make_pass(unit).visit(unit)))))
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


def _template(plain: CodeType, changed: CodeType) -> Template:
    if changed == plain:
        return None
    # The code objects inside are matched by name and line, and then in order.
    places: defaultdict[tuple[str, int], tuple[list[int], ...]] = defaultdict(lambda: ([], []))
    for side, code in enumerate((changed, plain)):
        for place, inner in enumerate(code.co_consts):
            if type(inner) is CodeType:
                places[inner.co_name, inner.co_firstlineno][side].append(place)
    nested = [
        (new, old, _template(plain.co_consts[old], changed.co_consts[new]))
        for sides in places.values()
        for new, old in zip(*sides, strict=False)  # only dead code is on one side alone
    ]
    placeholders = [
        (place, text.removeprefix(PLACEHOLDER))
        for place, text in enumerate(changed.co_consts)
        if type(text) is str and text.startswith(PLACEHOLDER)
    ]
    constants = [None if type(each) is CodeType else each for each in changed.co_consts]
    return changed.replace(co_consts=tuple(constants)), placeholders, nested


def _planted(template: Template, source: CodeType, by: str, helpers: Mapping[str, Any]) -> CodeType:
    """The template, ready to run in place of `source`."""
    if template is None:
        return source
    code, placeholders, nested = template
    constants = [*code.co_consts, Origin(source, by)]
    for place, name in placeholders:
        constants[place] = helpers[name]
    for place, old, inner in nested:
        constants[place] = _planted(inner, source.co_consts[old], by, helpers)
    return code.replace(co_consts=tuple(constants), co_filename=source.co_filename)
