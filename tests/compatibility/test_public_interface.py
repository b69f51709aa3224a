"""What programs may rely on: its names and signatures, its help, and its paths in pickles."""

import importlib
import inspect
import io
import pickle
import pydoc
import re
import types

import numpy
import pytest

import arrayx as ax
from checks import run_python
from public_interface import (
    EXTENDED_CLASSES,
    EXTENDED_MODULES,
    MIRRORED_MODULES,
    OWN_MODULES,
    PINNED,
    found,
    imported,
    interface,
    is_extended_by,
    is_ours,
    own_members,
    own_names,
    public,
)


def test_the_interface_is_the_pinned_one():
    now, pinned = set(interface()), set(PINNED.read_text().splitlines())
    lost = [old for old in pinned - now if not any(is_extended_by(old, new) for new in now)]
    assert {"lost": lost, "new": sorted(now - pinned)} == {"lost": [], "new": []}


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
