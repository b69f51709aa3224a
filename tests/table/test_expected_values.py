"""The rows that NumPy lacks, against values stored from PyTorch and SciPy."""

import json

import numpy
import pytest

import arrayx as ax
import oracles
from checks import close
from row_calls import CALLS

EXPECTED = json.loads(oracles.STORED.read_text())
# tests/nn checks the statistics of those that draw, and holds the others to formulas.
IN_TESTS_OF_NN = """alpha_dropout dropout dropout1d dropout2d dropout3d feature_alpha_dropout rrelu
fractional_max_pool2d fractional_max_pool3d gumbel_softmax all_finite deformable_attention
flash_attention latent_attention merge_attention packed_attention paged_attention
rotary_frequencies""".split()
# tests/mindspore compares the operators that call these with their oracles.
UNDER_MINDSPORE = """add_rms_norm batch_norm_backward_reduce batch_norm_elemt batch_norm_stats
batch_norm_gather_stats_with_counts check_average check_jump dequantize dynamic_quantize flip_bit
grouped_matmul keep_top_groups moe_gate moe_permute moe_route moe_unpermute quantize
quantized_matmul rms_norm rotary_embedding rotary_tables swiglu update_cache
update_paged_cache""".split()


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
    elsewhere = {f"nn.{name}" for name in IN_TESTS_OF_NN + UNDER_MINDSPORE}
    elsewhere |= {"box_iou_rotated", "ndarray.to_device"}
    local = {row for row in oracles.OWN_ROWS if not row.startswith("distributed.")}
    assert local - stored == elsewhere


@pytest.mark.torch
def test_the_stored_values_are_the_oracles():
    computed = oracles.computed()
    assert computed.keys() == EXPECTED.keys()
    for label, lists in computed.items():
        same_lists(lists, EXPECTED[label])
