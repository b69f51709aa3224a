"""The operators against their oracles: values, dtypes, writes, views, gradients and errors."""

import collections
import inspect
import itertools
import re

import ml_dtypes
import numpy
import pytest

import arrayx as ax
from mindspore_cases import CASES, JUDGED, REFUSED
from mindspore_cases._declaring import arrays_of, map_arrays
from mindspore_oracle import stored
from mindspore_oracle.oracles import chosen, replaced, seed, seeded
from mindspore_oracle.records import decoded, flattened

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# By the bytes of a real number, and relative to the largest element.
TOLERANCES = {2: 2e-2, 4: 3e-5, 8: 1e-6}
ERRORS = ValueError, TypeError, IndexError, NotImplementedError, OverflowError, OSError


def each_operator(cases):
    """One test for each operator, since thousands would take longer to collect than to run."""
    groups = collections.defaultdict(list)
    for case in cases:
        groups[case.name].append(case)
    ids = [f"{group[0].family}-{name}" for name, group in groups.items()]
    return pytest.mark.parametrize("cases", groups.values(), ids=ids)


def check_all(check, cases):
    failures = []
    for case in cases:
        try:
            check(case)
        except (Exception, pytest.fail.Exception) as error:
            failures.append(f"{case.label}: {type(error).__name__}: {error}")
    assert not failures, "\n".join(failures)


def agree(what, got, want, tolerance):
    assert len(got) == len(want), f"{len(got)} {what}s, not {len(want)}"
    for place, (ours, theirs) in enumerate(zip(map(numpy.asarray, got), want, strict=True)):
        message = f"{what} {place}"
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), message
        if theirs.dtype.kind in "biu":
            numpy.testing.assert_array_equal(ours, theirs, message)
            continue
        relative = tolerance or TOLERANCES[ml_dtypes.finfo(theirs.dtype).bits // 8]
        ours, theirs = (x.astype(complex if x.dtype.kind == "c" else float) for x in (ours, theirs))
        scale = abs(theirs[numpy.isfinite(theirs)]).max(initial=0.1)
        numpy.testing.assert_allclose(ours, theirs, 0, relative * scale, err_msg=message)


def check_results(case):
    record, arguments = stored.read(case.family)[case.label], case.arguments()
    before = arrays_of(arguments)
    arrays = [*map(ax.array, before)]
    result = case.op(**replaced(arguments, arrays))
    results, compared = flattened(result), case.compared or (lambda *parts: parts)
    assert isinstance(result, tuple) == record["is_tuple"], "a tuple, or not"
    assert {type(part) for part in results} <= {ax.ndarray}
    got, want = map(numpy.asarray, results), map(decoded, record["results"])
    agree("result", flattened(compared(*got)), flattened(compared(*want)), case.tolerance)

    written = {int(place): decoded(x) for place, x in record["written"].items()}
    agree("argument", arrays, [*(dict(enumerate(before)) | written).values()], case.tolerance)
    assert case.op.row.writes or not written


def check_gradients(case):
    record, arguments = stored.read(case.family)[case.label], case.arguments()
    if record["gradients"] is None:
        return
    arrays, places = arrays_of(arguments), chosen(case.differentiated(arguments))
    results = [*map(decoded, record["results"])]

    def outputs(*leaves):
        given = dict(enumerate(map(ax.array, arrays))) | dict(zip(places, leaves, strict=True))
        parts = flattened(case.op(**replaced(arguments, [x.copy() for x in given.values()])))
        return [parts[place] for place in seeded(case, results)]

    pull = ax.vjp(outputs, *[ax.array(arrays[place]) for place in places])[1]
    got = pull([seed(k, results[k]).astype(results[k].dtype) for k in seeded(case, results)])
    agree("gradient", got, [*map(decoded, record["gradients"])], case.tolerance)


@pytest.mark.portable
@each_operator(CASES)
def test_results_and_gradients(cases):
    check_all(lambda case: (check_results(case), check_gradients(case)), cases)


@each_operator(JUDGED)
def test_unpredictable_results(cases):
    def check(case):
        arguments = map_arrays(ax.array, case.arguments())
        result = map_arrays(numpy.asarray, case.op(**arguments))
        case.judge(result, **map_arrays(numpy.asarray, case.with_defaults(arguments)))

    check_all(check, cases)


def check_sharing(case):
    row = case.op.row
    arguments = map_arrays(ax.array, case.arguments())
    results = flattened(case.op(*case.with_defaults(arguments).values()))
    if row.view_of:
        sources = arrays_of(arguments[row.view_of])
        assert all(any(ax.shares_memory(part, x) for x in sources) for part in results)
    elif not row.writes:
        pairs = itertools.product(results, arrays_of(arguments))
        assert not any(itertools.starmap(ax.shares_memory, pairs))


def test_only_views_and_targets_share_memory():
    check_all(check_sharing, {case.name: case for case in reversed(CASES)}.values())


def check_refusal(case, argument, arguments, may_accept=False):
    given = map_arrays(ax.array, arguments)
    try:
        case.op(**given)
    except ERRORS as error:
        # A declared refusal must blame the argument, and not just list it.
        message = str(error) if may_accept else str(error).partition("\nIt was given")[0]
        assert re.match(rf"{case.name}: .*\b{argument}\b", message, re.DOTALL), message
        for ours, before in zip(arrays_of(given), arrays_of(arguments), strict=True):
            assert numpy.asarray(ours).tobytes() == before.tobytes(), f"it wrote, before: {error}"
    else:
        assert may_accept, f"it accepted that {argument}"


@each_operator(REFUSED)
def test_refusals(cases):
    check_all(lambda case: check_refusal(case, case.argument, case.arguments()), cases)


@each_operator(CASES + JUDGED)
def test_any_wrong_argument_is_named(cases):
    case = cases[0]
    for name in inspect.signature(case.op).parameters:
        check_refusal(case, name, case.arguments() | {name: object()})
    for name, value in case.arguments().items():
        if isinstance(value, numpy.ndarray) and value.size:
            others = [value.ravel()[:1].reshape(()), value[None, None], numpy.tile(value, 5)]
            others += [numpy.ones_like(value, dtype) for dtype in ("?", "i4", "f4", "c8")]
            for other in others:
                check_refusal(case, name, case.arguments() | {name: other}, may_accept=True)


def test_each_option_is_tried():
    defaults = {
        (name, each.name): repr(each.default)
        for name in ax.mindspore.__all__
        for each in inspect.signature(getattr(ax.mindspore, name)).parameters.values()
        if each.default is not each.empty
    }
    for case in CASES + JUDGED + REFUSED:
        for name, value in case.arguments().items():
            key = case.name, name
            if key in defaults and repr(value) != defaults[key]:
                del defaults[key]
    assert defaults == {}


def test_every_operator_has_an_oracle():
    assert {case.name for case in CASES + JUDGED} == set(ax.mindspore.__all__)


def test_the_stored_records_are_those_of_the_cases():
    labels = collections.defaultdict(list)
    for case in CASES:
        labels[case.family].append(case.label)
    for family, declared in labels.items():
        assert sorted(declared) == sorted(stored.read(family))
