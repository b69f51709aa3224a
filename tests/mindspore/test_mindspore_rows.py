"""The operators as rows of the table: under each transform, and on a device, by their records."""

import operator

import numpy
import pytest

import arrayx as ax
from arrayx._conformance.calls import calls_of
from arrayx._conformance.mindspore_records import MINDSPORE_RECORDS, MINDSPORE_VALUE_RECORDS
from arrayx.testing import check_grads
from row_calls import same_results


def each_row(records):
    ids = [f"{ax.ops[row].__wrapped__.__module__.rpartition('.')[2]}-{row}" for row in records]
    return pytest.mark.parametrize("row", records, ids=ids)


def fresh(call):
    """The call on copies, which it may write to."""
    return lambda *arrays: call(*[ax.array(x) for x in arrays])


@each_row(MINDSPORE_RECORDS)
def test_derivatives_and_batches(row):
    for call in calls_of(row, MINDSPORE_RECORDS[row]):

        def floating(*arrays, call=call):
            return [part for part in fresh(call)(*arrays) if ax.result_type(part).kind in "fc"]

        check_grads(floating, call.arrays, order=1, atol=2e-5, rtol=2e-5, eps=1e-6)
        examples = [[array * factor for array in call.arrays] for factor in (1.0, 1.001)]
        batches = map(numpy.stack, zip(*examples, strict=True))
        want = [*map(numpy.stack, zip(*map(call.expected, examples), strict=True))]
        same_results(ax.vmap(fresh(call))(*batches), want)


@each_row(MINDSPORE_RECORDS | MINDSPORE_VALUE_RECORDS)
def test_under_jit_and_on_a_device(row, monkeypatch, quiet_fallback):
    monkeypatch.setenv("ARRAYX_JIT", "interpret")
    for records in (MINDSPORE_RECORDS, MINDSPORE_VALUE_RECORDS):
        for call in calls_of(row, records.get(row, "")):
            same_results(ax.jit(fresh(call))(*call.arrays), call.expected())
            # The second call may repeat the plan of the first, and must not repeat its values.
            for factor in (1.0, 0.9):
                arrays = [array * factor for array in call.arrays]
                with ax.default_device("pretend:0"):
                    got = fresh(call)(*arrays)
                same_results(got, call.expected(arrays))


def test_every_operator_has_a_record():
    rows = {f"mindspore.{name}" for name in ax.mindspore.__all__}
    assert rows == {*MINDSPORE_RECORDS, *MINDSPORE_VALUE_RECORDS}


def test_counterparts_exist():
    for name in ax.mindspore.__all__:
        paths = getattr(ax.mindspore, name).row.counterpart.split()
        assert paths and all(callable(operator.attrgetter(path)(ax)) for path in paths), name
