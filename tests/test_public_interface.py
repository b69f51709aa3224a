"""What programs may rely on: its names and signatures, its help, and its paths in pickles.

public_interface.txt pins what is arrayx's own. It may gain lines, and a signature may gain optional
parameters; anything else breaks programs. To rewrite it: python tests/test_public_interface.py
"""

import argparse
import importlib
import inspect
import io
import pickle
import pydoc
import re
import types
from pathlib import Path
from unittest import mock

import numpy
import pytest

import arrayx as ax
from arrayx import _cli
from checks import run_python

ROOT = Path(__file__).parents[1]
PINNED = Path(__file__).with_name("public_interface.txt")

OWN_MODULES = """array_api array_api.fft array_api.linalg backend distributed nn optim special
tree""".split()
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
    return str(inspect.Signature(parameters))


def python_lines():
    unconstructed = instances()
    for path, value in (*own_names(), *own_members()):
        if isinstance(value, type) and is_ours(value) and issubclass(value, Exception):
            yield f"{path}: {value.__base__.__name__}"
        elif callable(value) and is_ours(value) and value not in unconstructed:
            yield path + signature_of(value)
        else:
            yield path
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


def test_the_interface_is_the_pinned_one():
    now, pinned = set(interface()), set(PINNED.read_text().splitlines())
    assert {"lost": sorted(pinned - now), "new": sorted(now - pinned)} == {"lost": [], "new": []}


@pytest.mark.parametrize("suffix", [*EXTENDED_MODULES, *MIRRORED_MODULES])
def test_mirrored_modules_have_the_installed_numpys_names(suffix):
    ours, theirs = imported("arrayx", suffix), imported("numpy", suffix)
    assert public(theirs) <= public(ours)
    assert suffix in EXTENDED_MODULES or public(ours) == public(theirs)
    assert list(ours.__all__) == list(getattr(theirs, "__all__", ours.__all__))


def test_objects_show_no_internals():
    for ours, theirs in [
        (ax.ones(1), numpy.ones(1)),
        (ax.ones(1).flat, numpy.ones(1).flat),
        (ax.random.default_rng(0), numpy.random.default_rng(0)),
        (ax.random.RandomState(0), numpy.random.RandomState(0)),
        (ax.add, numpy.add),
        (ax.ndarray.sum, numpy.ndarray.sum),
        (ax.random.normal, numpy.random.normal),
    ]:
        assert public(ours) - public(theirs) <= {"row"}
    for transform in (ax.grad, ax.jit, ax.vmap, ax.checkpoint, ax.hessian):
        assert public(transform(ax.sin)) == set()
    assert public(ax.custom_vjp(ax.sin)) == {"defvjp"}
    assert public(ax.custom_jvp(ax.sin)) == {"defjvp", "defjvps"}


def test_the_table_is_whole_whatever_has_been_imported():
    code = """
        import sys
        import arrayx as ax

        print("nonsense" in ax.ops, ax.ops["topk"] is ax.topk, "arrayx.nn" in sys.modules)
        print(ax.ops["nn.relu"].row.name, len(ax.ops))
    """
    assert run_python(code).split() == ["False", "True", "False", "nn.relu", str(len(ax.ops))]
    with pytest.raises(TypeError):
        ax.ops["sum"] = None


def test_the_manual_lists_every_setting_and_flag():
    manual = (ROOT / "docs" / "usage.md").read_text()
    flags = re.findall(r"--[\w-]+", " ".join(command_lines()))
    assert [word for word in (*variables(), *flags) if word not in manual] == []


def mirrored_names():
    """Each function and class that stands for one of NumPy's, with that one."""
    owners = [
        (imported("arrayx", suffix), imported("numpy", suffix), f"arrayx.{suffix}")
        for suffix in (*EXTENDED_MODULES, *MIRRORED_MODULES)
    ]
    owners += [(found("arrayx", path), found("numpy", path), path) for path in EXTENDED_CLASSES]
    for ours, theirs, path in owners:
        for name in public(theirs) & public(ours):
            value, original = getattr(ours, name, None), getattr(theirs, name, None)
            if value is not original and not isinstance(value, types.ModuleType):
                yield f"{path}.{name}", value, original


def help_of(value):
    return pydoc.render_doc(value, renderer=pydoc.plaintext)


def shows_docstring(value):
    text = (inspect.getdoc(value) or "").strip()
    is_borrowed = not isinstance(value, type) and text == inspect.getdoc(type(value))
    return bool(text) and not is_borrowed and text.splitlines()[-1].strip() in help_of(value)


def shows_signature(value):
    return re.search(rf"\b{re.escape(value.__name__)}\((?!\.\.\.\))", help_of(value))


def test_help_describes_what_is_arrayxs_own():
    own = {path: value for path, value in (*own_names(), *own_members()) if is_ours(value)}
    functions = {path: value for path, value in own.items() if callable(value)}
    assert len(functions) > 500
    assert [path for path, value in functions.items() if not shows_docstring(value)] == []
    assert [path for path, value in functions.items() if not shows_signature(value)] == []
    assert [suffix for suffix in OWN_MODULES if not imported("arrayx", suffix).__doc__] == []


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_help_on_a_mirrored_name_is_as_good_as_numpys():
    pairs = [pair for pair in mirrored_names() if shows_docstring(pair[2])]
    assert len(pairs) > 700
    assert [path for path, ours, _ in pairs if not shows_docstring(ours)] == []
    signed = [pair for pair in pairs if hasattr(pair[1], "__name__") and callable(pair[1])]
    assert [
        path for path, ours, its in signed if shows_signature(its) and not shows_signature(ours)
    ] == []


@pytest.mark.parametrize(
    "name", "jit grad value_and_grad vmap jacfwd jacrev hessian checkpoint".split()
)
def test_help_on_a_transformed_function_is_the_originals(name):
    def energy(u, rate=0.5):
        """The heat that is left."""

    shown = help_of(getattr(ax, name)(energy))
    assert "energy(u, rate=0.5)" in shown and "The heat that is left." in shown


def test_help_on_what_functions_return():
    for function in (ax.vjp(ax.sin, 1.0)[1], ax.optim.cosine_decay(1, 9), ax.ones(1).sum):
        assert shows_docstring(function) and shows_signature(function)
    for custom in (ax.custom_vjp, ax.custom_jvp):
        assert "`input` where it is positive" in help_of(custom(ax.nn.relu))


class PublicUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        if module.startswith("arrayx"):
            assert re.fullmatch(r"arrayx(\.[a-z]\w*)*", module), f"{module}.{name}"
            assert name.partition(".")[0] in dir(importlib.import_module(module)), name
        return super().find_class(module, name)


def reloaded(value):
    return PublicUnpickler(io.BytesIO(pickle.dumps(value))).load()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_every_function_and_class_pickles_by_a_public_path():
    named = [(path, value) for path, value in own_names() if callable(value)]
    named += [pair[:2] for pair in mirrored_names() if pair[0].startswith("arrayx.")]
    named += [(name, getattr(ax.ndarray, name)) for name in ("sum", "resize")]
    wrong = []
    for path, value in named:
        if is_ours(value) or path == "resize":
            try:
                assert reloaded(value) is value
            except (AssertionError, pickle.PicklingError) as error:
                wrong.append(f"{path}: {error}")
    assert wrong == []


def test_results_pickle_by_a_public_path():
    x, xp = ax.eye(2), ax.array_api
    for value in (
        *(ax.topk(x, 1), ax.vectorize(abs), ax.polynomial.Chebyshev([1, 2]), ax.FallbackWarning()),
        *(xp.finfo(x), xp.unique_all(x), xp.unique_counts(x), xp.unique_inverse(x)),
        *(xp.linalg.eig(x), xp.linalg.slogdet(x), ax.BackendUnavailableError("no driver")),
    ):
        assert type(reloaded(value)) is type(value)


if __name__ == "__main__":
    PINNED.write_text("\n".join(interface()) + "\n")
