"""The large-model operators: options, precision, transforms and errors."""

import numpy
import pytest
from scipy.special import erf, expit

import arrayx as ax
from arrayx import nn
from arrayx._conformance.calls import calls_of
from arrayx._conformance.nn_records.large_models import RECORDS
from checks import close, same

CALLS = [call for row, record in RECORDS.items() for call in calls_of(row, record)]
each_call = pytest.mark.parametrize("call", CALLS, ids=lambda call: call.row)


def normal(*shape):
    return numpy.random.default_rng(shape).normal(size=shape)


@each_call
@pytest.mark.parametrize("dtype", [ax.float32, ax.float16, ax.bfloat16])
def test_narrow_dtypes_are_kept(call, dtype):
    narrow = [x.astype(dtype) for x in call.arrays]
    got, want = call(*map(ax.array, narrow)), call.expected([x.astype(float) for x in narrow])
    assert got[0].dtype == (dtype if want[0].dtype == float else want[0].dtype)
    for ours, theirs in zip(got, want, strict=True):
        assert ours.dtype != float
        close(numpy.asarray(ours, float), theirs, 0.05, 1 if theirs.dtype == "i1" else 0.05)


@each_call
def test_jit_gives_the_same(call):
    for ours, theirs in zip(
        ax.jit(call)(*map(ax.array, call.arrays)), call.expected(), strict=True
    ):
        close(ours, theirs)


def test_half_precision_norms_do_not_overflow():
    x, ones = ax.full((1, 8), 300, "f2"), ax.ones(8, "f2")
    same(nn.add_rms_norm(x, x, ones)[0], numpy.ones((1, 8), "f2"))


@pytest.mark.parametrize("name", ["relu", "gelu", "silu", "reglu", "geglu", "swiglu"])
def test_feed_forward_activations(name):
    gate = {"re": lambda h: h > 0, "ge": lambda h: (1 + erf(h / 2**0.5)) / 2}.get(name[:2], expit)
    x, w1, b1 = normal(2, 3, 4), normal(4, 6), normal(6)
    h = x @ w1 + b1
    h = (h * gate(h))[..., :3] * h[..., 3:] if name.endswith("glu") else h * gate(h)
    w2 = normal(h.shape[-1], 2)
    close(nn.feed_forward(x, w1, w2, b1, activation=name), h @ w2)


def test_dynamic_ntk_raises_the_base_only_beyond_the_trained_length():
    got = nn.rotary_frequencies(8, length=[10, 64], trained_length=16, factor=2.0, dtype=float)
    bases = 10000, 10000 * (2 * 64 / 16 - 1) ** (8 / 6)
    close(got, [[base ** (-i / 8) for i in (0, 2, 4, 6)] for base in bases])


@pytest.mark.parametrize("interleaved", [False, True])
def test_rotary_embedding_multiplies_pairs_by_a_phase(interleaved):
    x, rates = normal(5, 6), nn.rotary_frequencies(6, dtype=float)
    tables = nn.rotary_tables(range(5), rates, interleaved=interleaved)
    got = nn.rotary_embedding(x, *tables, interleaved=interleaved)
    real, imag = numpy.s_[::2, 1::2] if interleaved else numpy.s_[:3, 3:]
    phases = numpy.exp(1j * numpy.outer(range(5), rates))
    close(got[:, real] + 1j * got[:, imag], (x[:, real] + 1j * x[:, imag]) * phases)


@pytest.mark.portable
def test_long_int8_products_are_exact():
    x = numpy.random.default_rng(0).integers(100, 128, (2, 5001)).astype("i1")
    got = nn.grouped_matmul(x, x.T[None], [2])
    same(got, x.astype("i4") @ x.T.astype("i4"))


def test_quantising_rounds_and_saturates():
    x = [-1e9, -1.5, 0.5, 2.7, numpy.inf, numpy.nan]
    same(nn.quantize(x, 1), numpy.array([-128, -2, 0, 3, 127, 0], "i1"))
    same(
        nn.quantize(x, 1, 3, rounding="floor", dtype="u1"), numpy.array([0, 1, 3, 5, 255, 0], "u1")
    )
    levels, scale = nn.dynamic_quantize([[0.0, 0.0], [-254, 6]])
    same(levels, numpy.array([[0, 0], [-127, 3]], "i1"))
    close(scale, [0, 2])
    small = numpy.array([[100, 3]], "i1")
    same(
        nn.quantized_matmul(small.T, small, 0.3, dtype="i1"),
        numpy.array([[127, 90], [90, 3]], "i1"),
    )


@pytest.mark.portable
def test_a_dropped_choice_adds_nothing():
    x = normal(3, 2)
    copies, places, _ = nn.moe_permute(x, [[0], [0], [1]], 2, capacity=1)
    close(nn.moe_unpermute(copies, places), x * [[1], [0], [1]])


def test_no_tokens():
    for capacity in (None, 2):
        none = numpy.zeros((0, 2), int)
        copies, places, counts = nn.moe_permute(ax.ones((0, 3)), none, 2, capacity=capacity)
        assert counts.tolist() == [0, 0] and not copies.any()
        assert nn.moe_unpermute(copies, places).shape == (0, 3)


@pytest.mark.portable
@pytest.mark.parametrize("check, length", [(nn.check_jump, 3), (nn.check_average, 1)])
def test_a_nan_is_a_fault_that_leaves_the_state_alone(check, length):
    state, step = ax.zeros(length), ax.zeros(1, int)
    assert check(2.0, state, step).tolist() == [0]
    before = state.tolist()
    assert check(numpy.nan, state, step).tolist() == [1]
    assert (state.tolist(), step.tolist()) == (before, [1])


def test_flipping_the_highest_clear_bit_of_the_exponent():
    # The exponents are 01110, 10000 and 11111.
    same(nn.flip_bit(ax.array([0.5, -3, ax.inf], "f2")), numpy.array([2**15, -768, ax.inf], "f2"))


@pytest.mark.portable
def test_a_gate_chooses_within_the_best_groups_and_weighs_without_the_bias():
    x, bias = normal(3, 12), normal(12) / 4
    options = {"groups": 4, "top_groups": 2, "group_top": 2, "normalize": True}
    weights, experts = nn.moe_gate(x, 3, activation="sigmoid", bias=bias, **options)
    for scores, got, chosen in zip(expit(x), weights, experts, strict=True):
        groups = (scores + bias).reshape(4, 3)
        groups[numpy.argsort(numpy.sort(groups)[:, 1:].sum(1))[:2]] = -numpy.inf
        best = numpy.argsort(-groups, None)[:3]
        assert chosen.tolist() == best.tolist()
        close(got, scores[best] / scores[best].sum())


def test_a_negative_bias_does_not_send_tokens_outside_the_best_groups():
    options = {"activation": "sigmoid", "groups": 2, "top_groups": 1}
    _, experts = nn.moe_gate(ax.array([[0.0, 1, 2, 3]]), 2, bias=ax.full(4, -1.0), **options)
    assert experts.tolist() == [[3, 2]]


def test_all_finite_looks_at_the_leaves_of_a_tree():
    assert nn.all_finite({0: ax.ones(2), 1: [ax.ones(3), None]})
    assert not nn.all_finite({0: ax.ones(2), 1: [ax.ones(3), ax.array([ax.nan])]})


def test_plain_numpy_caches_are_written():
    keys, values = numpy.zeros((2, 2, 2))
    nn.update_paged_cache(keys, [1.0], [3], values, [2.0])
    assert (keys.tolist(), values.tolist()) == ([[0, 0], [0, 1]], [[0, 0], [0, 2]])


def test_a_plain_numpy_cache_refuses_what_it_cannot_hold():
    cache, new = numpy.zeros((1, 2, 2)), ax.ones((1, 1, 2))
    with pytest.raises(TypeError, match="would drop the derivative"):
        ax.grad(lambda new: nn.update_cache(cache, new, 0))(new)
    with pytest.raises(ValueError, match="updates is on pretend:0"):
        nn.update_cache(cache, new.to_device("pretend:0"), 0)
    assert not cache.any()


def test_rotary_frequencies_on_a_device(quiet_fallback):
    with ax.default_device("pretend:0"):
        rates = nn.rotary_frequencies(4, 100)
    assert rates.device == "pretend:0"
    close(rates, [1, 0.1], 1e-6)


ERRORS = {
    "flash_attention(z(2, 3, 4), x, x)": "query must have shape",
    "flash_attention(x, z(2, 2, 3, 5), x)": r"key .*\(2, 2, 3, 5\)",
    "flash_attention(z(2, 3, 3, 4), x, x)": "heads of key",
    "flash_attention(x, x, x, mask=z(4, 3))": r"mask of shape \(4, 3\)",
    "flash_attention(x, x, x, mask=z(3, 3).astype('u1'))": "mask must be boolean",
    "flash_attention(x, x, x, key_lengths=[1, 4])": "key_lengths must be from 0 to 3",
    "flash_attention(x, x, x, window=3)": "window",
    "flash_attention(x, x, x, window=(1, 0), prefix_lengths=1)": "prefix_lengths",
    "flash_attention(x, x, x, align='left')": "align",
    "flash_attention(x, x, x, dropout_p=1.5)": "dropout_p",
    "flash_attention(x, x, x, dropout_mask=z(3, 3))": "dropout_mask must be boolean",
    "packed_attention(x[0], x[0], x[0], [1, 2])": "query_lengths must add up to 2",
    "paged_attention(x[0], x, x, [[0], [2]], [1, 1])": "block_tables must be from 0 to 1",
    "paged_attention(x[0], x, x, [[0], [-1]], [1, 1])": "block_tables must be from 0 to 1",
    "paged_attention(x[0], x, x, [[0], [1]], [1, 3])": "context_lengths",
    "paged_attention(x[0], x, x, [[0], [1]], [1, 0])": "query_lengths .* context_lengths",
    "paged_attention(x[0], x.astype('i1'), x, [[0], [1]], [1, 1])": "key_scale",
    "latent_attention(x[0], z(2, 3, 2), x, x, [[0], [1]], [1, 1], scale=1)": "rope_cache",
    "merge_attention(x, x, x, x)": "logsumexp1",
    "deformable_attention(x, [[2, 2]], x, x)": "shapes",
    "deformable_attention(x, [[1, 2]], x, x)": "locations",
    "update_cache(x, 1 + x[:, :, :2], [0, 2])": "positions must be from 0 to 1",
    "update_cache(x, 1 + x[:, :, :2], [0, -1])": "positions",
    "update_cache(x, 1 + x[:, :1], 0)": "updates must have shape",
    "update_cache(x.astype('i1'), x, 0)": "updates of float64",
    "update_cache([[0.0]], [[1.0]], 0)": "cache must be an array",
    "update_paged_cache(x, 1 + x[0], [0, 4])": "slots must be from -1 to 3",
    "update_paged_cache(x, 1 + x[0], [1, 1])": "same slot",
    "update_paged_cache(x, 1 + x[0], [0.0, 1.0])": "slots must hold integers",
    "update_paged_cache(x, 1 + x[0], [0, 1], z(2, 2, 5), x[0])": "value must have shape",
    "update_paged_cache(x, 1 + x[0], [0, 1], ax.broadcast_to(0.0, x.shape), x[0])": "read-only",
    "rotary_frequencies(5)": "size must be even",
    "rotary_frequencies(4, length=9)": "trained_length",
    "rotary_tables([0, 1], z(3, 2))": "frequencies",
    "rotary_embedding(x, z(3, 2), z(3, 2))": r"cos of shape \(3, 2\)",
    "rotary_embedding(z(3), z(3), z(3))": "input must be even",
    "swiglu(x * 1j)": "input must hold real numbers",
    "swiglu(x, 4)": "axis 4 is out of bounds",
    "packed_attention(x[0], x[0] * 1j, x[0], [2])": "key must hold real numbers",
    "swiglu(x, 2)": "axis 2 of input must be even",
    "add_rms_norm(x, x[0], z(4))": "residual",
    "add_layer_norm(x, x, z(3))": "weight",
    "add_layer_norm(x, x, z(4), z(1))": "bias",
    "feed_forward(x, z(4, 6), z(6, 4), activation='swiglu')": "weight2",
    "feed_forward(x, z(4, 6), z(6, 4), activation='tanh')": "activation",
    "keep_top_groups(x, 3, 1)": "groups=3",
    "moe_gate(x, 5)": "k must be from 0 to 4",
    "moe_route([[0, 2]], 2, 1)": "experts must be from -1 to 1",
    "moe_permute(z(2, 3), [[0], [-1]], 2)": "experts must be from 0 to 1",
    "moe_permute(z(2, 3), [[0]], 2)": "experts must have shape",
    "moe_unpermute(z(2, 3), [[2]])": "places",
    "moe_unpermute(z(2, 3), [[0, 1]], z(2))": "weights",
    "grouped_matmul(z(5, 3), x[0], [2, 5])": "group_sizes must add up to 5",
    "grouped_matmul(z(5, 3), x[0], [5])": "group_sizes must have shape",
    "grouped_matmul(z(5, 4), x[0], [2, 3])": "weight",
    "quantize(x, z(3))": "scale",
    "quantize(x, 1, rounding='up')": "rounding",
    "dequantize(x, z(3, 4), block_shape=(2, 1))": r"scale must have shape \(..., 2, 4\)",
    "dynamic_quantize(x, z(3))": "smooth",
    "quantized_matmul(x, z(4, 2), z(2), input_scale=z(4))": "input_scale",
    "check_jump([1, 2], x[0, 0, :, 0], ax.zeros(1, int))": "value must be one number",
    "check_average(1, x[0, 0, 0, :1], z(1))": "step an integer",
    "flip_bit(x, 64)": "bit must be from 0 to 63",
}


@pytest.mark.parametrize("call", ERRORS)
def test_errors_name_the_argument_and_write_nothing(call):
    x = ax.zeros((2, 2, 3, 4))
    with pytest.raises((ValueError, TypeError), match=f"^{call.split('(')[0]}: .*{ERRORS[call]}"):
        eval(f"nn.{call}", {"ax": ax, "nn": nn, "x": x, "z": lambda *shape: ax.zeros(shape)})
    assert not x.any()
