"""The rows that NumPy lacks, against values stored from PyTorch and SciPy."""

import json
import re

import numpy
import pytest

import arrayx as ax
import oracles
from catalog import ENTRIES
from checks import close
from row_calls import CALLS

EXPECTED = json.loads(oracles.STORED.read_text())
# These draw random numbers, so tests/nn checks their statistics. The last two have formulas there.
CHECKED_ELSEWHERE = """nn.alpha_dropout nn.dropout1d nn.dropout2d nn.dropout3d nn.rrelu
nn.feature_alpha_dropout nn.fractional_max_pool2d nn.fractional_max_pool3d nn.gumbel_softmax
nn.rotary_frequencies ndarray.to_device""".split()


def same_lists(got, want):
    for ours, theirs in zip(got, want, strict=True):
        close(ours, theirs if numpy.ndim(theirs) else numpy.full(numpy.shape(ours), theirs))


@pytest.mark.parametrize(
    "call", [call for call in CALLS if call.label in EXPECTED], ids=lambda call: call.label
)
def test_stored_value(call):
    same_lists(oracles.as_lists(call(*map(ax.array, call.arrays))), EXPECTED[call.label])


def test_every_row_has_an_oracle_that_needs_no_pytorch():
    stored = {call.row for call in CALLS if call.label in EXPECTED}
    formulas = " ".join(entry.spelling for entry in ENTRIES if not isinstance(entry.oracle, str))
    unchecked = [
        row
        for row in oracles.OWN_ROWS
        if row not in stored and not re.search(rf"\.{row.rpartition('.')[2]}\(", formulas)
    ]
    assert set(unchecked) == set(CHECKED_ELSEWHERE)


@pytest.mark.torch
def test_the_stored_values_are_the_oracles():
    computed = oracles.computed()
    assert computed.keys() == EXPECTED.keys()
    for label, lists in computed.items():
        same_lists(lists, EXPECTED[label])
