"""The sample calls of every numeric row."""

import numpy
import pytest

import arrayx as ax
from arrayx._conformance.calls import calls_of
from arrayx._conformance.records import RECORDS
from checks import close

NO_DERIVATIVE = set(
    """argpartition argwhere array_equal array_equiv digitize flatnonzero isin lexsort
    linalg.matrix_rank nanargmax nanargmin nonzero searchsorted diag_indices diag_indices_from
    indices ix_ mask_indices packbits ravel_multi_index tril_indices tril_indices_from triu_indices
    triu_indices_from unpackbits unravel_index bartlett blackman empty eye hamming hanning identity
    ones tri zeros ndarray.byteswap""".split()
)

# MindSpore's operators are thin bodies over the other rows, and have quicker tests of their own.
ROWS = {name: op for name, op in ax.ops.items() if not op.row.counterpart}
CALLS = [call for row, record in RECORDS.items() if row in ROWS for call in calls_of(row, record)]
each_call = pytest.mark.parametrize("call", CALLS, ids=lambda call: call.label)


def same_results(got, want):
    assert len(got) == len(want)
    for ours, theirs in zip(got, want, strict=True):
        assert ax.result_type(ours) == numpy.result_type(theirs)
        close(ours, theirs)
