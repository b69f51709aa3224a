"""Writes the type stubs and the reference pages from the table. `--check` only compares."""

import ast
import importlib
import inspect
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import scipy_page
import support

import arrayx
import arrayx.distributed
import arrayx.mindspore
import arrayx.nn
import arrayx.special
import arrayx_signatures.table.tensor  # noqa: F401 - importing declares the rows
from arrayx._namespaces import manifest
from arrayx_signatures.table import public_functions

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests" / "support"))
mindspore_page = importlib.import_module("mindspore_page")
NOTICE = "Written by tools/generate.py from the table of operations."
HEADER = f"# {NOTICE}\n# ruff: noqa\n# fmt: off\n"
SUPPORT_LEGEND = """\
The last columns say how each [backend](devices.md) runs float32, or int32 where floats are refused.
They are what `arrayx conformance` saw in its calls of each operation. **Those of cuda and ascend
come from simulators**, and that of torch from `torch:cpu`.

| Entry | Runs |
|---|---|
| kernel | In its own kernel, which on the CPU may be NumPy's or SciPy's; views need none |
| rows | On the device, through other operations |
| mostly | On the device in at least half of those calls, and through the host in the rest |
| host | Through the host: at least one step runs on the CPU, with copies both ways |"""

MIRRORED = "char ctypeslib dtypes exceptions lib ma polynomial rec strings testing typing".split()
# MindSpore's operators have a page of their own, and no body calls them through `ax`.
ROWS = {name: op for name, op in arrayx.ops.items() if not op.row.counterpart}
UNARY = ("neg", "pos", "abs", "invert")
COMPARISONS = ("lt", "le", "eq", "ne", "gt", "ge")


def namespace_stub(namespace: str) -> Iterator[str]:
    module = getattr(arrayx, namespace) if namespace else arrayx
    source = ast.parse(inspect.getsource(module))
    rows = public_functions(namespace)
    defined = set(rows)
    yield HEADER
    for name, op in sorted(rows.items()):
        row_name, home = op.row.declaration.__name__, op.row.declaration.__module__
        yield f"from {home} import {name} as {name}" if name == row_name else f"{name} = {row_name}"
    for node in source.body:
        if isinstance(node, ast.ImportFrom) and namespace not in ("mindspore", "nn", "special"):
            for name in (alias.asname or alias.name for alias in node.names):
                if not name.startswith("_") or name.startswith("__"):
                    defined.add(name)
                    yield f"from {'.' * node.level}{node.module or ''} import {name} as {name}"
    if namespace == "mindspore":
        yield "from ._embedding_table import EmbeddingTable as EmbeddingTable"
    own_modules = sorted(path.stem for path in (ROOT / "arrayx").glob("[a-z]*.py"))
    if not namespace:
        for name in sorted({*MIRRORED, *own_modules, "array_api", "optim", "scipy"}):
            defined.add(name)
            yield f"from . import {name} as {name}"
        for name, path in manifest.NAMES.items():
            if path.startswith("arrayx") and ":" in path:
                yield f"from {path.partition(':')[0]} import {name} as {name}"
        yield "from typing import Any\nbfloat16: Any\n__version__: str\n__all__: list[str]"
    for name in sorted(set(module.__all__) - defined - {"__version__", "core", "f2py"}):
        yield f"from numpy{'.' * bool(namespace)}{namespace} import {name} as {name}"


def summary_of(op: Any) -> str:
    return str(op.row.declaration.__doc__).splitlines()[0]


def method_stub(op: Any, name: str) -> str:
    function = ast.parse(inspect.getsource(op.row.declaration)).body[0]
    assert isinstance(function, ast.FunctionDef) and function.returns is not None
    first = (function.args.posonlyargs or function.args.args)[0]
    first.arg, first.annotation = "self", None
    for defaults in (function.args.defaults, function.args.kw_defaults):
        defaults[:] = [default and ast.Constant(...) for default in defaults]
    signature = f"({ast.unparse(function.args)}) -> {ast.unparse(function.returns)}"
    return f'    def {name}{signature}:\n        """{summary_of(op)}"""'


def operator_stubs(symbol: str) -> Iterator[str]:
    if symbol in UNARY:
        yield f"    def __{symbol}__(self) -> Array: ..."
    elif symbol in COMPARISONS:
        ignore = "  # type: ignore[override]" if symbol in ("eq", "ne") else ""
        yield f"    def __{symbol}__(self, other: Any, /) -> Array: ...{ignore}"
    else:
        result = "tuple[Array, Array]" if symbol == "divmod" else "Array"
        for prefix in ("", "r") if symbol == "divmod" else ("", "r", "i"):
            yield f"    def __{prefix}{symbol}__(self, other: ArrayLike, /) -> {result}: ..."


def methods_stub() -> Iterator[str]:
    yield HEADER
    yield "from collections.abc import Sequence\nfrom typing import Any\n"
    yield "from .hints import Array, ArrayLike, Axes, DTypeLike, File, Out, Result, Shape"
    for owner in ("ndarray", "ufunc"):
        yield f"\nclass {owner.title()}Methods:"
        for name, op in arrayx.ops.items():
            if name.startswith(f"{owner}.") or (owner == "ndarray" and op.row.method):
                yield method_stub(op, name.removeprefix(f"{owner}."))
            if owner == "ndarray" and op.row.operator:
                yield from operator_stubs(op.row.operator)


def rows_stub(prefix: str) -> Iterator[str]:
    """The rows whose names begin with `prefix`, as `ax` holds them."""
    yield HEADER
    inner = set()
    for name, op in sorted(ROWS.items()):
        if not name.startswith(prefix) or name.startswith(("ndarray.", "ufunc.")):
            continue
        first, dot, _ = name.removeprefix(prefix).partition(".")
        if dot:
            inner.add(first)
        else:
            yield f"from {op.row.declaration.__module__} import {first} as {first}"
            yield from (f"{alias} = {first}" for alias in op.row.aliases)
    yield from (f"from . import {name} as {name}" for name in sorted(inner))


def rows_stubs() -> dict[str, Iterator[str]]:
    paths = {tuple(name.split(".")[:-1]) for name in ROWS} - {("ndarray",), ("ufunc",)}
    paths |= {path[:-1] for path in paths}
    packages = {path[:-1] for path in paths}
    return {
        "/".join(
            ["signatures/arrayx_signatures/table/_ax", *path, *["__init__"] * (path in packages)]
        )
        + ".pyi": rows_stub("".join(f"{part}." for part in path))
        for path in sorted(paths)
    }


def reference_page(of_nn: bool) -> Iterator[str]:
    yield f"# Operations{' of arrayx.nn' * of_nn}\n\n<!-- {NOTICE} -->\n"
    if not of_nn:
        yield "Arguments are NumPy's, SciPy's or PyTorch's."
        yield "Those of `arrayx.nn` have [a page of their own](nn-operations.md)."
    yield "[Architecture](architecture.md#the-table) explains the kinds.\n"
    yield SUPPORT_LEGEND
    how = support.read()

    def home(op: Any) -> str:
        return str(op.row.declaration.__module__)

    public = [op for op in ROWS.values() if op.row.public]
    public = [op for op in public if op.row.name.startswith("nn.") == of_nn]
    for module, ops in groupby(sorted(public, key=home), home):
        title = module.rpartition(".")[2].replace("_", " ").capitalize()
        yield f"\n## {title}\n\n| Name | Kind | Result | {' | '.join(support.BACKENDS)} |"
        yield "|---" * (3 + len(support.BACKENDS)) + "|"
        for op in ops:
            names = ", ".join(f"`{name}`" for name in (op.row.name, *op.row.aliases))
            summary = summary_of(op).replace("|", "\\|")
            ways = " | ".join(how[op.row.name].values())
            yield f"| {names} | {op.row.kind.value} | {summary} | {ways} |"


def generated_files() -> dict[str, str]:
    files = {
        "arrayx/__init__.pyi": namespace_stub(""),
        "arrayx/fft.pyi": namespace_stub("fft"),
        "arrayx/linalg.pyi": namespace_stub("linalg"),
        "arrayx/mindspore.pyi": namespace_stub("mindspore"),
        "arrayx/nn.pyi": namespace_stub("nn"),
        "arrayx/special.pyi": namespace_stub("special"),
        "arrayx/testing.pyi": iter(
            [
                HEADER,
                "from numpy.testing import *",
                "from arrayx_grad.checking import check_grads as check_grads",
            ]
        ),
        "docs/mindspore.md": mindspore_page.lines(NOTICE),
        "docs/nn-operations.md": reference_page(of_nn=True),
        "docs/operations.md": reference_page(of_nn=False),
        "docs/scipy-functions.md": scipy_page.lines(),
        "signatures/arrayx_signatures/core/_methods.pyi": methods_stub(),
        **rows_stubs(),
    }
    for name in MIRRORED:
        # The stub of `typing` has nothing from the table, and is edited directly.
        if name != "typing" and not (ROOT / "arrayx" / f"{name}.py").exists():
            files[f"arrayx/{name}.pyi"] = iter([HEADER, f"from numpy.{name} import *"])
    return {path: "\n".join(lines) + "\n" for path, lines in files.items()}


def main() -> int:
    stale = {
        path: text
        for path, text in generated_files().items()
        if not (ROOT / path).exists() or (ROOT / path).read_text() != text
    }
    if sys.argv[1:] == ["--check"]:
        for path in stale:
            print(f"{path} is out of date; run tools/generate.py")
        return bool(stale)
    for path, text in stale.items():
        (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / path).write_text(text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
