"""Lists what is public and arrayx's own. Run it to add to tests/public_interface.txt.

That file only gains lines. A signature that gains optional parameters gets a second one.
"""

import argparse
import importlib
import inspect
import pkgutil
import re
from unittest import mock

import pytest

import arrayx as ax
from arrayx import _cli
from folders import ROOT

PINNED = ROOT / "tests" / "public_interface.txt"

OWN_MODULES = """array_api array_api.fft array_api.linalg backend distributed mindspore nn optim
pytest special tree""".split()
EXTENDED_MODULES = ["", "fft", "linalg", "random", "testing"]
MIRRORED_MODULES = """char ctypeslib dtypes exceptions lib lib.scimath lib.stride_tricks ma
polynomial polynomial.chebyshev rec strings""".split()
EXTENDED_CLASSES = """ndarray ufunc flatiter vectorize random.Generator random.RandomState
polynomial.Polynomial""".split()


def imported(root, suffix):
    return importlib.import_module(f"{root}.{suffix}".rstrip("."))


def found(root, path):
    module, _, name = path.rpartition(".")
    return getattr(imported(root, module), name)


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("arrayx")


def instances():
    """One of each class that programs are handed, but do not construct."""
    dist = ax.distributed
    return {
        dist.Group: dist.world(),
        dist.Handle: dist.all_reduce(ax.ones(1), async_op=True),
        dist.ExpertRouting: dist.moe_dispatch(ax.ones((1, 1)), [[0]], 1)[2],
        ax.optim.Optimizer: ax.optim.sgd(),
    }


def own_names():
    for suffix in (*OWN_MODULES, *EXTENDED_MODULES):
        module = imported("arrayx", suffix)
        numpys = set() if suffix in OWN_MODULES else public(imported("numpy", suffix))
        for name in public(module) - numpys:
            yield f"{module.__name__}.{name}", getattr(module, name)
    yield "arrayx.array", ax.array  # it adds `device`
    yield "arrayx.__array_namespace_info__", ax.__array_namespace_info__


def own_members():
    made = instances()
    for path, value in own_names():
        if isinstance(value, type) and is_ours(value):
            inherited = [public(base) for base in value.__mro__ if not is_ours(base)]
            for name in public(made.get(value, value)).difference(*inherited):
                yield f"{path}.{name}", getattr(made.get(value, value), name)
    for path in EXTENDED_CLASSES:
        for name in public(found("arrayx", path)) - public(found("numpy", path)):
            yield f"arrayx.{path}.{name}", getattr(found("arrayx", path), name)


class Shown(str):
    __repr__ = str.__str__


def signature_of(function):
    """Without annotations or `self`, and with classes by name, which no version changes."""
    parameters = [
        each.replace(
            annotation=each.empty,
            default=Shown(each.default.__name__)
            if isinstance(each.default, type) and each.default is not each.empty
            else each.default,
        )
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    # MindSpore has required parameters after optional ones.
    return str(inspect.Signature(parameters, __validate_parameters__=False))


def python_lines():
    unconstructed = instances()
    for path, value in (*own_names(), *own_members()):
        if isinstance(value, type) and is_ours(value) and issubclass(value, Exception):
            yield f"{path}: {value.__base__.__name__}"
        elif callable(value) and is_ours(value) and value not in unconstructed:
            yield path + signature_of(value)
        else:
            yield path
    yield from (each.name for each in pkgutil.walk_packages(ax.scipy.__path__, "arrayx.scipy."))
    yield from ("arrayx.__version__", "arrayx.__array_api_version__")
    yield from (f"arrayx.ops[name].{name}" for name in public(ax.ops["sum"]))
    yield from (f"arrayx.ops[name].row.{name}" for name in public(ax.ops["sum"].row))


def command_lines():
    with (
        mock.patch.object(argparse.ArgumentParser, "parse_args", autospec=True) as parse,
        pytest.raises(SystemExit),
    ):
        parse.side_effect = SystemExit
        _cli.main([])
    parsers = [parse.call_args.args[0]]
    for parser in parsers:
        yield f"command {parser.prog}"
        for action in parser._actions:
            if isinstance(action, argparse._SubParsersAction):
                parsers += action.choices.values()
            elif action.dest != "help":
                values = {None: " VALUE", "+": " VALUE..."}.get(action.nargs, "")
                words = [flag + values for flag in action.option_strings] or [action.dest.upper()]
                yield from (f"command {parser.prog} {word}" for word in words)


def variables():
    return {
        name
        for folder in ("arrayx", "backends", "grad", "signatures")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".pyx", ".pxi", ".h")
        for name in re.findall(r'"(ARRAYX_\w+)"', path.read_text())
    }


def interface():
    return sorted([*python_lines(), *command_lines(), *(f"variable {v}" for v in variables())])


def is_extended_by(old, new):
    """Whether a signature has only gained parameters with defaults, at its end."""
    added = new.removeprefix(old.removesuffix(")"))
    return old.endswith(")") and re.fullmatch(r"((, \*)?, \w+=[^,]+)+\)", added) is not None


if __name__ == "__main__":
    lines = {*PINNED.read_text().splitlines(), *interface()}
    PINNED.write_text("\n".join(sorted(lines)) + "\n")
