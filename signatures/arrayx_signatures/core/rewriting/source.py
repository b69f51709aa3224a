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

ADDED = "<added>"
"""The parameter by which a function that a pass has added is known."""

_PASSES = dict.fromkeys(("Routing", "Converting"), "syntax")
_PASSES |= dict.fromkeys(("Following", "Differentiating", "Compiling"), "hooks")
_trees = lazy.Module(f"{__package__}.trees")
_NO_FILE = "<arrayx rewriting>"
# Python gave these warnings when it compiled the text.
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
    for reading in _readings(source, namespace):
        for plain, template in _candidates(_compiled(*reading, by), source):
            if plain == source:
                return _planted(template, source, by, helpers)
    return code


def tree_of(code: CodeType, namespace: Namespace) -> Any:
    """The definition, lambda or module that compiles to `code`; or None. It must not be changed."""
    for reading in _readings(code, namespace):
        for unit, plain in _parsed(*reading):
            if plain == code:
                return unit
            if code in codes_in(plain):
                found = [
                    node
                    for node in ast.walk(unit)
                    if isinstance(node, ast.FunctionDef | ast.Lambda)
                    and getattr(node, "name", "<lambda>") == code.co_name
                    and _trees.first_line(node) == code.co_firstlineno
                    and _has_code(node, code)
                ]
                return found[0] if len(found) == 1 else None
    return None


def _has_code(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> bool:
    """Tells apart the lambdas on one line."""
    if isinstance(node, ast.FunctionDef):
        return True
    body = node.body
    return (
        body.lineno,
        body.end_lineno,
        body.col_offset,
        body.end_col_offset,
    ) in code.co_positions()


@functools.lru_cache(maxsize=32)
def _parsed(text: str, form: str, flags: int) -> list[tuple[Any, CodeType]]:
    try:
        with ignoring_warnings(_QUIET):
            pairs = [(unit, _compile(unit, flags)) for unit in _units(text, form)]
        for unit, _ in pairs if ".__" in text else ():
            _trees.with_full_names(unit)
    except (SyntaxError, ValueError, RecursionError):
        return []
    return pairs


def codes_in(code: CodeType) -> list[CodeType]:
    """It and those inside it, at any depth."""
    inner = [each for each in code.co_consts if type(each) is CodeType]
    return [code, *(found for each in inner for found in codes_in(each))]


def compiled_with(tree: ast.Module, like: CodeType, helpers: Mapping[str, Any]) -> CodeType:
    """The code of a tree that has placeholders, as if it came from the same file as `like`."""

    def planted(value: Any) -> Any:
        if type(value) is CodeType:
            constants = tuple(map(planted, value.co_consts))
            return value.replace(co_consts=constants, co_filename=like.co_filename)
        is_placeholder = type(value) is str and value.startswith(PLACEHOLDER)
        return helpers[value.removeprefix(PLACEHOLDER)] if is_placeholder else value

    with ignoring_warnings(_QUIET):
        return planted(_compile(tree, _flags_of(like)))  # type: ignore[no-any-return]


def _flags_of(code: CodeType) -> int:
    return code.co_flags & __future__.annotations.compiler_flag


def _readings(code: CodeType, namespace: Namespace) -> Iterator[tuple[str, str, int]]:
    """Each text, form and set of flags that it may have been compiled from."""
    forms = ("pytest",) if "@pytest_ar" in namespace else ("module", "statements")
    for text in _texts(code.co_filename, namespace):
        yield from ((text, form, _flags_of(code)) for form in forms)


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
        with ignoring_warnings(_QUIET):
            pairs = _compile_twice(
                text, form, flags, lazy.load(f"{__package__}.{_PASSES[by]}:{by}")
            )
    except (SyntaxError, ValueError, RecursionError):
        return []
    disk.write("rewritten", key, marshal.dumps(pairs))
    return pairs


@functools.cache
def _version(form: str) -> tuple[Any, ...]:
    """All that the result of compiling depends on, besides the text."""
    folder = os.path.dirname(__file__)
    names = "hooks", "names", "source", "syntax", "trees"
    files = [os.stat(os.path.join(folder, f"{name}.py")) for name in names]
    ours = [(file.st_mtime, file.st_size) for file in files]
    pytest = sys.modules["pytest"].__version__ if form == "pytest" else None
    return sys.version, sys.flags.optimize, sys._xoptions, ours, pytest


@contextlib.contextmanager
def ignoring_warnings(rule: tuple[Any, ...]) -> Iterator[None]:
    """Apply one filter for a while. `catch_warnings` would undo what other threads do meanwhile."""
    filters: Any = warnings.filters
    filters.insert(0, rule)
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):
            filters.remove(rule)


def _compile(unit: Any, flags: int) -> CodeType:
    mode = "single" if isinstance(unit, ast.Interactive) else "exec"
    return compile(unit, _NO_FILE, mode, flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)  # type: ignore[no-any-return]


def _compile_twice(text: str, form: str, flags: int, make_pass: Callable[..., Any]) -> list[Pair]:
    pairs = []
    for unit in _units(text, form):
        plain = _compile(unit, flags)
        changed = _compile(make_pass(unit).run(unit, plain), flags)
        pairs.append((plain, _template(plain, changed)))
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
            if _is_users_code(inner):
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
    constants = [None if _is_users_code(each) else each for each in changed.co_consts]
    return changed.replace(co_consts=tuple(constants)), placeholders, nested


def _is_users_code(constant: Any) -> bool:
    return type(constant) is CodeType and ADDED not in constant.co_varnames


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
