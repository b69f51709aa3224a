"""Each twin gives SciPy's values, and the derivatives that finite differences do."""

import copy
from unittest import mock

import numpy
import pytest
import scipy

import arrayx as ax
from arrayx._scipy import twins
from arrayx_grad.scipy_rules.constants import is_differentiated, plain
from arrayx_signatures.core.interop.foreign import bare_ufunc
from scipy_records import RECORDS

for subpackage in twins.SUBPACKAGES:
    twins.load(subpackage)

SLOW = {"integrate.tplquad"}
CASES = [
    pytest.param(
        name, case, id=f"{name}-{number}", marks=[pytest.mark.slow] * (number > 0 or name in SLOW)
    )
    for name, cases in RECORDS.items()
    if twins.by_name[name].original is not None
    for number, case in enumerate(cases)
]


def test_every_twin_has_a_record():
    assert sorted(twins.by_name.keys() - RECORDS.keys()) == []


def test_every_twin_is_of_something_that_scipy_has():
    """A name that SciPy lacks is skipped, and so a misspelt one would be."""
    missing = {name for name, twin in twins.by_name.items() if twin.original is None}
    if numpy.lib.NumpyVersion(scipy.__version__) < "1.17.0":
        pytest.skip("some twins are of newer functions")
    assert missing <= {"linalg.kron"}  # which has been removed


def tracked_value(case):
    varying = [i for i, arg in enumerate(case.args) if numpy.asarray(arg).dtype.kind in "fc"]
    args = copy.deepcopy(case.args)
    return ax.vjp(lambda *values: placed(case, args, varying, values), *(args[i] for i in varying))[
        0
    ]


def placed(case, args, positions, values):
    given = dict(zip(positions, values, strict=True))
    return case.function(*(given.get(i, arg) for i, arg in enumerate(args)))


@pytest.mark.parametrize(("name", "case"), CASES)
def test_twin(name, case, request):
    with mock.patch.object(twins.Twin, "_call", autospec=True, side_effect=twins.Twin._call) as spy:
        got = tracked_value(case)
    original, ran = twins.by_name[name].original, [call.args[0] for call in spy.call_args_list]
    dispatches_itself = type(bare_ufunc(original)) is numpy.ufunc or original is numpy.sinc
    assert dispatches_itself or original in [twin.original for twin in ran]

    want = case.function(*copy.deepcopy(case.args))
    for ours, scipys in zip(ax.tree.leaves(got), ax.tree.leaves(want), strict=True):
        ours, scipys = numpy.asarray(ours), numpy.asarray(scipys)
        atol = case.rtol * numpy.abs(scipys[numpy.isfinite(scipys)]).max(initial=0)
        assert ours.shape == scipys.shape and ours.dtype.kind == scipys.dtype.kind
        assert ours.dtype == scipys.dtype or ours.dtype.kind in "iu"
        numpy.testing.assert_allclose(ours, scipys, case.rtol, atol)

    is_deep = case is RECORDS[name][0] and request.config.getoption("--slow")
    tolerances = dict.fromkeys(("atol", "rtol"), case.slope_tolerance)
    order = case.order if is_deep else 1

    def function(*args):  # with SCIPY_ARRAY_API=1, SciPy refuses a mix of our arrays and NumPy's
        return case.function(*(args if is_differentiated(args) else plain(args)))

    ax.testing.check_grads(function, case.args, order, eps=case.step, **tolerances)
