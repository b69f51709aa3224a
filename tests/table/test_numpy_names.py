"""Plain `numpy.f(x)` reaches the right row, however its arguments are given."""

import inspect

import numpy
import pytest

import arrayx as ax
from arrayx._conformance.calls import HELPERS
from arrayx_signatures.core._native import row_for
from checks import NUMPY, close
from row_calls import CALLS, same_results

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

HAS_DEPRECATED_PARAMETERS = NUMPY < "2.4.0"  # such as `interpolation`, which the rows leave out
PUBLIC = {name: op for name, op in ax.ops.items() if op.row.public and op.reference is not None}
DISPATCHED = {
    name: op.reference
    for name, op in PUBLIC.items()
    if hasattr(op.reference, "_implementation") or type(op.reference) is numpy.ufunc
}


def signature_of(function):
    try:
        return None if type(function) is numpy.ufunc else inspect.signature(function)
    except ValueError:  # a compiled function of an older NumPy
        return None


def as_written(function):
    return function


def by_keyword(function):
    def call(*args, **kwargs):
        bound = signature_of(function).bind(*args, **kwargs)
        kinds = [each.kind for each in bound.signature.parameters.values()]
        if inspect.Parameter.VAR_POSITIONAL in kinds:
            return function(*args, **kwargs)
        count = kinds.count(inspect.Parameter.POSITIONAL_ONLY)
        names = list(bound.signature.parameters)[count:]
        return function(*args[:count], **dict(zip(names, args[count:], strict=False)), **kwargs)

    # NumPy's own dispatch refuses `unique_all(x=...)`.
    return call if signature_of(function) and "unique_" not in function.__name__ else function


def by_position(function):
    """With every default spelled out."""

    def call(*args, **kwargs):
        bound = signature_of(function).bind(*args, **kwargs)
        bound.apply_defaults()
        return function(*bound.args, **bound.kwargs)

    # These tell a missing argument from its documented default.
    is_particular = function.__name__ in ("where", "empty_like")
    is_particular |= HAS_DEPRECATED_PARAMETERS
    return call if signature_of(function) and not is_particular else function


@pytest.mark.parametrize(
    "call",
    [call for call in CALLS if call.row in DISPATCHED and not call.is_complex],
    ids=lambda call: call.label,
)
def test_on_tracked_and_device_arrays(call, quiet_fallback):
    want = call.expected()
    for spelling in (as_written, by_keyword, by_position):

        def run(*arrays, spelling=spelling):
            scope = {"f": spelling(DISPATCHED[call.row]), "np": ax, **HELPERS, **call.constants}
            result = eval(call.expression, scope | dict(zip(call.names, arrays, strict=True)))
            return ax.tree.leaves(arrays if result is None else result)

        same_results(ax.vjp(run, *map(ax.array, call.arrays))[0], want)
        same_results(run(*[ax.array(x, device="pretend:0") for x in call.arrays]), want)


def test_each_function_leads_to_its_public_row():
    wrong = [name for name, f in DISPATCHED.items() if not row_for(f).row.public]
    assert wrong == []


@pytest.mark.skipif(HAS_DEPRECATED_PARAMETERS, reason="the rows follow later signatures")
def test_rows_have_numpys_parameters():
    """Or a call would bind differently once it reaches a body."""

    def shown(signature):
        return [
            each.name if each.kind is each.POSITIONAL_OR_KEYWORD else each.kind
            for each in signature.parameters.values()
            if each.kind <= each.POSITIONAL_OR_KEYWORD
            and (each.name != "descending" or numpy.lib.NumpyVersion(numpy.__version__) >= "2.6.0")
        ]

    wrong = []
    for name, op in PUBLIC.items():
        theirs, ours = signature_of(op.reference), inspect.signature(op.row.declaration)
        if theirs is not None and op.row.body is not None and name in DISPATCHED:
            named = {k for k, each in theirs.parameters.items() if each.kind is each.KEYWORD_ONLY}
            takes_any = any(each.kind is each.VAR_KEYWORD for each in ours.parameters.values())
            if shown(theirs) != shown(ours) or not (takes_any or named <= set(ours.parameters)):
                wrong.append(f"{name}{theirs}")
    assert wrong == []


@pytest.mark.parametrize("name", ["cumsum", "cumprod"])
def test_scans_differentiate(name):
    x = numpy.array([2.0, 3.0, 5.0])
    want = {"cumsum": [3, 2, 1], "cumprod": [19, 12, 6]}[name]
    close(ax.grad(lambda x: getattr(numpy, name)(x).sum())(x), want)


def test_rows_with_no_numpy_twin_equal_only_themselves():
    assert ax.nn.relu != None and ax.nn.relu != ax.nn.gelu  # noqa: E711
    assert len({None: 0, ax.nn.relu: 1, ax.nn.gelu: 2}) == 3
