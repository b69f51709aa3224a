"""Every numeric row, by its record: values, derivatives to second order, batches and devices."""

import functools
import re
import warnings
from unittest import mock

import numpy
import pytest

import arrayx as ax
from arrayx._conformance.records import RECORDS
from arrayx.testing import check_grads
from arrayx_grad._tape import RULES
from arrayx_grad.rules import batching
from arrayx_signatures.core.options import forced_bodies
from arrayx_signatures.core.rows import Family, Kind
from row_calls import CALLS, NO_DERIVATIVE, ROWS, each_call, same_results

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@each_call
def test_values_and_derivatives(call):
    same_results(ax.vjp(call, *map(ax.array, call.arrays))[0], call.expected())

    def floating(*arrays):
        return [part for part in call(*arrays) if ax.result_type(part).kind in "fc"]

    check_grads(floating, call.arrays, order=2, atol=2e-5, rtol=2e-5, eps=1e-6)


@each_call
@pytest.mark.parametrize("order", "CF")
def test_results_have_numpys_layout(call, order):
    """The layout decides whether `reshape` and `ravel` give views, and so where writes land."""
    if ax.ops[call.row].reference is None or (call.row, order) == ("ndarray.view", "F"):
        return  # NumPy has no such function, or refuses

    def layouts(results):
        return [(x.flags.c_contiguous, x.flags.f_contiguous) for x in map(ax.asarray, results)]

    def copies():
        return [numpy.array(array, order=order) for array in call.arrays]

    assert layouts(ax.vjp(call, *copies())[0]) == layouts(call(*copies(), np=numpy))


# The rows that check values, or whose shape depends on them, and the like among other calls.
READING_ROWS = """allclose arange array_equal array_equiv asarray_chkfinite geomspace histogram
histogram2d histogram_bin_edges histogramdd intersect1d linalg.eig linalg.eigvals linalg.lstsq
nn.binary_cross_entropy nn.gaussian_nll_loss nn.moe_route poly polydiv polyfit polymul real_if_close
roots setdiff1d setxor1d special.multigammaln trim_zeros union1d
argwhere flatnonzero nonzero""".split()
READING_CALLS = re.compile(
    r"^distributed|^unique|rng=|weights=|^average: .* q|(quantile|percentile): .* q|^nan.*method="
)


@each_call
def test_batches_match_a_loop(call):
    examples = [[array * factor for array in call.arrays] for factor in (1.0, 1.01)]
    batches = [numpy.stack(parts, -1) for parts in zip(*examples, strict=True)]
    want = [numpy.stack(parts) for parts in zip(*map(call.expected, examples), strict=True)]
    counted = mock.Mock(side_effect=call)
    same_results(ax.vmap(counted, in_axes=-1)(*map(ax.array, batches)), want)
    # A loop gives the same answer, and would hide a broken batching rule.
    reads_values = call.row in READING_ROWS or READING_CALLS.search(call.label)
    assert counted.call_count == 1 or reads_values

    got = ax.vmap(call, in_axes=-1)(*[ax.array(batch[..., :0]) for batch in batches])
    assert all(len(part) == 0 for part in got)
    if not reads_values:
        same_results(got, [part[:0] for part in want])

    for mapped in range(len(batches)) if len(batches) > 1 else ():

        def one_mapped(example, mapped=mapped):
            return call(
                *[example if k == mapped else ax.array(x) for k, x in enumerate(call.arrays)]
            )

        counted = mock.Mock(side_effect=one_mapped)
        got = ax.vmap(counted)(numpy.stack([call.arrays[mapped]] * 2))
        assert counted.call_count == 1 or reads_values
        same_results(got, [numpy.stack([part] * 2) for part in call.expected()])


def weighted_sum(call, *arrays):
    parts = [ax.asarray(part) for part in call(*arrays)]
    return sum((ax.sin(part.real) + part.imag).sum() for part in parts) * 1.0


@each_call
@pytest.mark.slow
def test_gradient_on_a_device(call, quiet_fallback):
    gradient = ax.value_and_grad(functools.partial(weighted_sum, call), range(len(call.arrays)))
    want = gradient(*map(ax.array, call.arrays))
    with ax.default_device("pretend:0"):
        got = gradient(*map(ax.array, call.arrays))
    assert {part.device for part in got[1]} == {"pretend:0"}
    same_results(ax.tree.leaves(got), ax.tree.leaves(want))


@pytest.mark.parametrize("dtype", [numpy.float32, numpy.int64])
def test_bodies_on_other_dtypes(dtype):
    """A body, run on plain arrays in place of NumPy's function, gives NumPy's dtype and values."""
    wrong = []
    for call in CALLS:
        row = ax.ops[call.row].row
        if (
            row.kind is not Kind.COMPOSITE
            or call.label.endswith("(complex)")
            or row.name in RECURSIVE
        ):
            continue
        arrays = [
            numpy.asarray(x * (1 if dtype is numpy.float32 else 20), dtype) for x in call.arrays
        ]
        with warnings.catch_warnings(), forced_bodies(call.row):
            warnings.simplefilter("error", RuntimeWarning)
            try:
                want = call.expected(arrays)
            except (TypeError, ValueError, RuntimeWarning):
                continue
            got = call(*map(ax.array, arrays))
        for ours, theirs in zip(got, want, strict=True):
            if ax.result_type(ours) != numpy.result_type(theirs) or not numpy.allclose(
                ours, theirs, 1e-3, 1e-3, True
            ):
                wrong.append(call.label)
    assert wrong == []


# On plain arrays, these bodies would call themselves.
RECURSIVE = {"arange", "getitem", "setitem"}


def test_every_primitive_has_its_rules():
    RULES.load_all()
    for name, op in ax.ops.items():
        if op.row.is_canonical:
            assert batching.rule_for(op) or name == "prims.correlate", name
            can_be_floating = any(
                t[-1] in "dD" or t[-2:] == "di" for t in getattr(op, "types", ["d"])
            )
            assert (
                name in RULES
                or not can_be_floating
                or name.endswith(("argsort", "argpartition", "argmax", "argmin"))
            ), name


def test_every_numeric_row_has_a_record_or_is_known_to_have_no_derivative():
    missing = [
        name
        for name, op in ROWS.items()
        if (
            op.row.public
            and op.row.kind is not Kind.HOST
            and name not in RECORDS
            and name not in NO_DERIVATIVE
        )
        and (op.row.family is not Family.ELEMENTWISE or name in RULES)
    ]
    assert missing == []
    unexplained = [
        name
        for name in RECORDS
        if name in ax.ops and ax.ops[name].row.kind is Kind.ROUTINE and name not in NO_DERIVATIVE
    ]
    assert unexplained == []
