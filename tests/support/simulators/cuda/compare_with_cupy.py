"""Checks the stand-in's names, parameters and loops against real CuPy. No GPU is needed.

    python compare_with_cupy.py [USAGE_FILE]

Run it with a Python that has CuPy, SciPy and ml_dtypes. USAGE_FILE is what the stand-in wrote to
the path in CUPY_SIM_USAGE.
"""

import ast
import importlib
import importlib.util
import inspect
import json
import os
import pkgutil
import re
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

MODULES = (
    "cupy cupy.cuda cupy.cuda.cublas cupy.cuda.driver cupy.cuda.memory cupy.cuda.nvrtc "
    "cupy.cuda.runtime cupy.fft cupy.linalg cupyx cupyx.scipy.linalg cupyx.scipy.special"
).split()
UFUNC_KEYWORDS = ["out", "dtype", "casting"]
# Real signatures that hide their keywords behind ** or have no readable form; from the source.
HIDDEN = {
    "cupy.einsum": ["operands", "dtype", "optimize"],
    "cupy.ndarray": ["shape", "dtype", "memptr", "strides", "order"],
    "cupy.RawKernel": ["code", "name", "options"],
    "cupy.matmul": ["x1", "x2", "out"],
}
# Not for callers to construct.
OPAQUE = {"cupy.ufunc"}


def is_ufunc(thing):
    return type(thing).__name__ == "ufunc"


def parameters(name, thing):
    """The parameters' names in order, without `self`; None if they cannot be read."""
    if is_ufunc(thing):
        return UFUNC_KEYWORDS
    try:
        names = list(inspect.signature(thing).parameters)
    except (TypeError, ValueError):
        names = ["args", "kwargs"]
    if names == ["args", "kwargs"]:
        line = re.match(r"\s*[\w.]+\((.*?)\)(?: ->.*)?$", (thing.__doc__ or "").split("\n")[0])
        if not line:
            return None
        words = (re.findall(r"\w+", part.split("=")[0]) for part in line[1].split(","))
        names = [found[-1] for found in words if found]
    is_method = name.rpartition(".")[0] not in MODULES
    return names[1:] if is_method else names


def describe_stand_in():
    found = {}

    def visit(name, thing):
        own = getattr(thing, "__module__", "").startswith("cupy")
        checked = own and callable(thing) and name not in OPAQUE
        found[name] = {
            "parameters": parameters(name, thing) if checked else None,
            "types": thing.types if is_ufunc(thing) else None,
        }
        if own and inspect.isclass(thing):
            for member in vars(thing):
                if not member.startswith("_") or member.startswith(("__dlpack", "__cuda")):
                    visit(f"{name}.{member}", getattr(thing, member))

    for module in map(importlib.import_module, MODULES):
        for name in dir(module):
            visit(f"{module.__name__}.{name}", getattr(module, name))
    return found


def find_in_cublas(member):
    """The bindings cannot be imported without cuBLAS, but their file has the signatures."""
    text = Path(importlib.util.find_spec("cupy_backends.cuda.libs.cublas").origin).read_bytes()
    if signature := re.search(rb"(?<!\w)%b\(intptr_t .*?\)" % member.encode(), text):
        return SimpleNamespace(__doc__=signature[0].decode())
    if not member.isupper() or b"%b\0" % member.encode() not in text:
        raise AttributeError(member)


def find(name):
    """The real object. Importing `cupyx.scipy.linalg` needs cuBLAS, so its source is read."""
    module, _, member = name.rpartition(".")
    if module == "cupy.cuda.cublas":
        return find_in_cublas(member)
    if module != "cupyx.scipy.linalg":
        return pkgutil.resolve_name(name)
    index = Path(importlib.util.find_spec(module).origin)
    for line in ast.parse(index.read_text()).body:
        if isinstance(line, ast.ImportFrom) and member in (alias.name for alias in line.names):
            source = index.with_name(line.module.rpartition(".")[2] + ".py")
            for node in ast.parse(source.read_text()).body:
                if isinstance(node, ast.FunctionDef) and node.name == member:
                    return SimpleNamespace(__doc__=f"{member}({ast.unparse(node.args)})")
    raise AttributeError(name)


def differences(name, ours, types=None, ordered=False):
    try:
        real = find(name)
    except (AttributeError, ImportError):
        yield f"{name}: not in CuPy"
        return
    if types != (real.types if is_ufunc(real) and ordered else None):
        yield f"{name}: loops {types}, but CuPy has {getattr(real, 'types', None)}"
    if not ours or (inspect.isclass(real) and issubclass(real, Exception)):
        return
    theirs = HIDDEN.get(name) or parameters(name, real)
    if theirs is None:
        yield f"{name}: cannot read CuPy's signature"
    elif ours != theirs[: len(ours)] if ordered else not set(ours) <= set(theirs):
        yield f"{name}: takes {ours}, but CuPy takes {theirs}"


def main(arguments):
    if arguments == ["--describe"]:
        print(json.dumps(describe_stand_in()))
        return 0
    import cupy

    if "cupy_control" in sys.modules:
        return "this Python imports the stand-in, not real CuPy"
    variables = (
        os.environ | runpy.run_path(Path(__file__).with_name("__init__.py"))["environment"]()
    )
    variables.pop("CUPY_SIM_USAGE", None)
    command = [sys.executable, __file__, "--describe"]
    described = json.loads(subprocess.check_output(command, env=variables))
    problems = set()
    for name, facts in described.items():
        problems.update(differences(name, facts["parameters"], facts["types"], ordered=True))
    uses = {line for path in arguments for line in Path(path).read_text().splitlines()}
    for use in map(json.loads, uses):
        problems.update(differences(use["name"], use["keywords"]))
    if problems:
        return "\n".join(sorted(problems))
    print(f"{len(described)} names and {len(uses)} recorded uses match CuPy {cupy.__version__}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
