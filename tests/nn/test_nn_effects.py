"""What layers write, draw and refuse, and the precision that they work in."""

import numpy
import pytest

import arrayx as ax
from arrayx import nn
from arrayx_signatures.core import journal
from checks import close

pytestmark = pytest.mark.portable
X = numpy.random.default_rng(0).normal(size=(4, 3, 5))

TRANSFORMS = {
    "plain": lambda f: f,
    "grad": ax.grad,
    "checkpoint": lambda f: ax.grad(ax.checkpoint(f)),
    "jit": lambda f: ax.jit(ax.grad(ax.checkpoint(f))),
    "forward": lambda f: lambda x: ax.jvp(f, (x,), (x,)),
    "second": lambda f: ax.grad(lambda x: ax.grad(f)(x).var()),
}


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_running_statistics_are_updated_once(transform, monkeypatch):
    monkeypatch.setenv("ARRAYX_JIT", "interpret")
    mean, var = ax.zeros(3), ax.ones(3)
    TRANSFORMS[transform](lambda x: ax.sin(nn.batch_norm(x, mean, var, training=True)).sum())(
        ax.array(X)
    )
    close(mean, 0.1 * X.mean((0, 2)))
    close(var, 0.9 + 0.1 * X.var((0, 2), ddof=1))


def test_running_statistics_carry_no_derivative():
    def total(x, mean, var):
        nn.batch_norm(x, mean, var, training=True)
        return mean.sum() + var.sum() + nn.batch_norm(ax.array(X), mean, var).sum()

    for slope in ax.grad(total, (0, 1, 2))(ax.array(X), ax.zeros(3), ax.ones(3)):
        assert not slope.any()


@pytest.mark.cpu_only
def test_numpy_arrays_are_written_in_place():
    x, mean, var = X.copy(), numpy.zeros(3, "f4"), numpy.ones(3, "f4")
    nn.batch_norm(x, mean, var, training=True)
    close(mean, 0.1 * X.mean((0, 2)), 1e-6)
    assert nn.relu(x, inplace=True) is x
    close(x, numpy.maximum(X, 0))


@pytest.mark.cpu_only
@pytest.mark.parametrize("name", ["softmax", "log_softmax", "layer_norm", "rms_norm"])
def test_rows_fuse_into_one_kernel(name):
    text = ax.explain(lambda x: getattr(nn, name)(x, 1 if "softmax" in name else 5), ax.array(X[0]))
    assert "kernels: 1, flushes: 1" in text


@pytest.mark.cpu_only
def test_statistics_on_the_host_are_refused_for_a_batch_on_a_device():
    with pytest.raises(ValueError, match="running_mean, which must be on pretend"):
        nn.batch_norm(ax.array(X, device="pretend"), numpy.zeros(3), numpy.ones(3), training=True)


def test_normalize_writes_to_out():
    out = ax.empty(X.shape)
    assert nn.normalize(ax.array(X), out=out) is out
    close(out, X / numpy.linalg.norm(X, axis=1, keepdims=True))


def test_an_embedding_is_not_a_view():
    table = ax.array(X[0])
    assert not ax.shares_memory(nn.embedding(1, table), table)


def test_hardsigmoid():
    x = ax.array([-4.0, -3, 0, 1.5, 3, 4])
    close(nn.hardsigmoid(x), [0, 0, 0.5, 0.75, 1, 1])
    close(ax.grad(lambda x: nn.hardsigmoid(x).sum())(x), [0, 0, 1 / 6, 1 / 6, 0, 0])


def test_gradients_by_example_run_as_one_batch():
    calls, labels = [], numpy.array([[0], [2], [1], [2]])

    def loss(table, label):
        calls.append(None)
        return nn.cross_entropy(nn.embedding(label, table), label)

    got = ax.vmap(ax.grad(loss), (None, 0))(ax.array(X[0]), ax.array(labels))
    assert len(calls) == 1
    close(got, ax.stack([ax.grad(loss)(ax.array(X[0]), label) for label in labels]))


@pytest.mark.parametrize(
    "name, shape, axes",
    [
        ("dropout", (40, 50), 2),
        ("dropout1d", (2000, 2), 1),
        ("dropout1d", (40, 50, 2), 2),
        ("dropout2d", (40, 50, 2, 2), 2),
        ("dropout3d", (2000, 1, 2, 2), 1),
        ("dropout3d", (40, 50, 1, 2, 2), 2),
    ],
)
def test_dropout_drops_whole_channels(name, shape, axes):
    def drop(x, p=0.2, **options):
        return getattr(nn, name)(x, p, rng=ax.random.default_rng(0), **options)

    x = ax.ones(shape, "f4")
    y = drop(x)
    channels = numpy.asarray(y).reshape(*shape[:axes], -1)
    assert y.dtype == "f4" and set(channels.flat) == {0, 1.25} and not numpy.ptp(channels, -1).any()
    assert abs((channels == 0).mean() - 0.2) < 0.03
    close(ax.grad(lambda x: drop(x).sum())(x), y)
    assert drop(x, training=False) is x and not drop(x, 1).any()
    assert drop(x, inplace=True) is x and (x == y).all()


@pytest.mark.parametrize("name", ["alpha_dropout", "feature_alpha_dropout"])
def test_alpha_dropout_keeps_the_moments(name):
    rng = ax.random.default_rng(0)
    y = getattr(nn, name)(rng.normal(size=(200, 200, 2)), 0.3, True, rng=rng)
    close([float(y.mean()), float(y.var())], [0, 1], 0, 0.02)


@pytest.mark.parametrize("rng", [None, numpy.random.default_rng(0)])
def test_each_example_and_call_has_its_own_draws(rng):
    drop = ax.jit(ax.vmap(lambda x: nn.dropout(x, rng=rng)))
    masks = numpy.concatenate([numpy.asarray(drop(ax.ones((2, 200)))) for _ in range(2)])
    assert len(numpy.unique(masks, axis=0)) == 4


def test_random_activations_have_their_distributions():
    rng, chances = ax.random.default_rng(0), numpy.array([0.1, 0.3, 0.6])
    logits = ax.log(ax.tile(chances[:, None], 4000))
    close(nn.gumbel_softmax(logits, hard=True, dim=0, rng=rng).mean(1), chances, 0, 0.03)
    slopes = -nn.rrelu(-ax.ones(4000), 0.1, 0.5, True, rng=rng)
    close(ax.quantile(slopes, [0, 0.25, 1]), [0.1, 0.2, 0.5], 0, 0.02)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize(
    "call",
    [
        "softmax(x, -1) * 1024",
        "layer_norm(x, 3000, x[0], x[1])",
        "rms_norm(x * 256, 3000)",
        "batch_norm(x.T, None, None, training=True)",
        "linear(x, x, x[:, 0])",
        "mse_loss(x * 16, -x)",
        "cross_entropy(x, [5, 7])",
        "scaled_dot_product_attention(x[:, :2], x.T, x.T)",
        "relu(x)",
        "embedding_bag([[0] * 3000], x[:, :2])",
    ],
)
def test_half_precision_is_rounded_once(call, dtype):
    dtype = numpy.dtype(getattr(ax, dtype))
    x = ax.array(numpy.random.default_rng(0).uniform(1, 2, (2, 3000)).astype(dtype))
    got, want = (eval(f"nn.{call}", {"nn": nn, "x": y}) for y in (x, x.astype("f4")))
    assert got.dtype == dtype
    close(got.astype("f4"), want, 2**-7, 1e-4)


@pytest.mark.ascend
def test_ascend_runs_whole_layers_in_one_operator():
    def layers(x):
        return nn.softmax(x, 1), nn.log_softmax(x.T, 0), nn.layer_norm(x, (3, 5), x[0], x[1])

    with journal.kept() as entries:
        got = layers(ax.array(X, "f4", device="ascend"))
    assert {
        ("kernel", f"nn.{name}") for name in ("softmax", "log_softmax", "layer_norm")
    } <= entries.keys()
    for pair in zip(got, layers(ax.array(X, device="cpu")), strict=True):
        close(*pair, 1e-5, 1e-5)


REFUSALS = {
    "layer_norm(x, 3.0)": (TypeError, "integers as normalized_shape"),
    "hardtanh(ones(2, 'B'))": (ValueError, "min_val >= 0"),
    "relu([1.0], inplace=True)": (TypeError, "needs an array"),
    "elu(labels, inplace=True)": (TypeError, "fractions"),
    "gelu(x, 'fast')": (ValueError, "approximate"),
    "sigmoid(x * 1j)": (TypeError, "real"),
    "glu(x)": (ValueError, r"even.*\(4, 3\)"),
    "prelu(x, ones(4))": (ValueError, r"weight has shape \(4,\)"),
    "softmax(x, 2)": (ValueError, "axis 2"),
    "linear(x, ones((2, 4)))": (ValueError, r"\(4, 3\) and \(2, 4\)"),
    "linear(x, ones((2, 3)), ones(3))": (ValueError, "bias"),
    "bilinear(x, x, ones((2, 3, 4)))": (ValueError, "weight"),
    "cosine_similarity(x, x.T)": (ValueError, "x2"),
    "cross_entropy(x, labels + 1)": (IndexError, "target from 0 to 2, but 3"),
    "cross_entropy(x, labels - 1)": (IndexError, "but -1"),
    "cross_entropy(x, labels[:3])": (ValueError, r"target of shape \(4,\)"),
    "cross_entropy(x, labels * 1.0)": (TypeError, "integers as target"),
    "cross_entropy(x, labels, ones(4))": (ValueError, "weight"),
    "cross_entropy(x, labels, label_smoothing=2)": (ValueError, "label_smoothing"),
    "multi_margin_loss(x, labels - 1)": (IndexError, "target"),
    "mse_loss(x, x, reduction='average')": (ValueError, "reduction"),
    "mse_loss(x[:, :1], x[:, 0])": (UserWarning, "every input"),
    "binary_cross_entropy(x, x)": (ValueError, "input between 0 and 1"),
    "binary_cross_entropy_with_logits(x, x[0])": (ValueError, "target"),
    "gaussian_nll_loss(x, x, -1.0)": (ValueError, "var"),
    "ctc_loss(x, [3], [4], [1])": (IndexError, "targets"),
    "ctc_loss(x, [1], [5], [1])": (ValueError, "input_lengths"),
    "batch_norm(x, None, None)": (ValueError, "running_mean"),
    "batch_norm(x, mean, ones(4), training=True)": (ValueError, "running_var"),
    "batch_norm(x, mean, [1, 1, 1], training=True)": (TypeError, "running_var"),
    "batch_norm(x, mean, ones(3), ones(2), training=True)": (ValueError, "weight"),
    "batch_norm(x[:1], mean, ones(3), training=True)": (ValueError, "more than one"),
    "group_norm(x, 2)": (ValueError, "num_groups"),
    "layer_norm(x, 4)": (ValueError, "normalized_shape"),
    "layer_norm(x, 3, ones(1))": (ValueError, "weight"),
    "embedding([0, -1], x, max_norm=0.1)": (IndexError, "input from 0 to 3, but -1"),
    "embedding([0], x, 4)": (IndexError, "padding_idx"),
    "embedding_bag(labels, x, [0, 3, 2], max_norm=0.1)": (ValueError, "offsets"),
    "embedding_bag(labels, x, [0], mode='min')": (ValueError, "mode"),
    "one_hot(labels, 2)": (IndexError, "but 2"),
    "dropout(x, 1.5, inplace=True)": (ValueError, "p between"),
    "dropout(x, rng=0)": (TypeError, "Generator"),
    "dropout2d(x)": (ValueError, "dimensions"),
    "scaled_dot_product_attention(x, x.T, x)": (ValueError, r"key \(3, 4\)"),
    "scaled_dot_product_attention(x, x, x, ones((2, 4, 4)))": (ValueError, "attn_mask"),
    "scaled_dot_product_attention(x, x, x, labels)": (TypeError, "attn_mask"),
    "scaled_dot_product_attention(ones((4, 1, 1)), *ones((2, 2, 1, 1)))": (ValueError, "gqa"),
}


@pytest.mark.parametrize("call", REFUSALS)
def test_bad_arguments_are_named_before_anything_is_written(call):
    x, mean, (kind, words) = ax.array(X[..., 0]), ax.zeros(3), REFUSALS[call]
    scope = {"nn": nn, "ones": ax.ones, "x": x, "mean": mean, "labels": ax.array([0, 2, 1, 2])}
    with pytest.raises(kind, match=f"{call.partition('(')[0]}.*{words}"):
        eval(f"nn.{call}", scope)
    assert (x == X[..., 0]).all() and not mean.any()


@pytest.mark.parametrize("dtype", ["float16", ax.bfloat16])
@pytest.mark.parametrize(
    "layer",
    [
        lambda ones, p: nn.conv1d(ones(4096, 1, 1), ones(2, 1, 1), p),
        lambda ones, p: nn.conv_transpose1d(ones(4096, 1, 1), ones(1, 2, 1), p),
        lambda ones, p: nn.embedding(numpy.zeros(4096, int), p[None]),
        lambda ones, p: nn.embedding_bag(numpy.zeros((4096, 1), int), p[None]),
    ],
)
def test_gradients_of_half_precision_parameters_do_not_stall(layer, dtype):
    def total(parameter):
        result = layer(lambda *shape: ax.ones(shape, dtype), parameter)
        assert result.dtype == dtype
        return result.astype("float32").sum()

    assert ax.grad(total)(ax.ones(2, dtype)).tolist() == [4096, 4096]


@pytest.mark.parametrize("step", [1, -1])
def test_sliding_windows_count_every_copy_in_half_precision(step):
    def total(x):
        windows = ax.lib.stride_tricks.sliding_window_view(x[1:, ::step], 300, 1)
        return (windows.astype("float32") * numpy.float32([1, 2])[:, None, None]).sum()

    x = ax.ones((3, 599), ax.bfloat16)
    want = numpy.outer([0, 1, 2], 300 - abs(numpy.arange(-299, 300))).astype(ax.bfloat16)
    assert ax.grad(total)(x).tolist() == want.tolist()
    slopes = ax.vmap(ax.grad(lambda x: total(x * x) / 2))(ax.stack([x, -x]))
    assert slopes.tolist() == [want.tolist(), (-want).tolist()]


def test_fractional_pools_draw_as_dropout_does():
    def pooled(x, rng=None):
        return nn.fractional_max_pool2d(x, 1, (5, 5), rng=rng)

    x = numpy.arange(400.0).reshape(4, 10, 10)
    ax.random.seed(0)
    first, second = pooled(x).tolist(), pooled(x).tolist()
    ax.random.seed(0)
    assert pooled(x).tolist() == first != second
    rng = numpy.random.default_rng(0)
    first, second = ax.vmap(lambda x: pooled(x, rng))(numpy.stack([x, x])).tolist()
    assert first != second


def test_triplets_that_do_not_broadcast_are_named():
    with pytest.raises(ValueError, match=r"triplet_margin_loss: cannot broadcast anchor of shape"):
        nn.triplet_margin_loss(X[0], X[0], X[0, :, :2])


@pytest.mark.parametrize("dtype", ["float16", ax.bfloat16])
@pytest.mark.parametrize(
    "copies",
    [
        "x[zeros]",
        "x[:, ::-1][zeros]",
        "ax.broadcast_to(x, (2, 2))[zeros]",
        "ax.concatenate([x[zeros[:2048]], x[zeros[:2048]]])",
        "ax.repeat(x, 4096, 0)",
        "ax.tile(x, (4096, 1))",
        "x + ax.zeros((4096, 2), x.dtype)",
        "x[0] + ax.zeros((4096, 2), x.dtype)",
        "nn.interpolate(x[None], 8192)",
        "nn.pad(x[None], (0, 0, 4095, 0), 'replicate')",
        "nn.adaptive_max_pool1d(x.T, 4096)",
    ],
)
def test_gradients_count_every_copy_in_half_precision(copies, dtype):
    def total(x):
        scope = {"ax": ax, "nn": nn, "x": x, "zeros": numpy.zeros(4096, int)}
        return eval(copies, scope).astype("float32").sum()

    def half_square(x):
        return total(x * x) / 2

    x = ax.ones((1, 2), dtype)
    for slope in (
        ax.grad(total)(x),
        ax.jit(ax.grad(total))(x),
        ax.vmap(ax.grad(half_square))(ax.stack([x, x]))[1],
        ax.jvp(ax.grad(half_square), (x,), (x,))[1],
        ax.grad(lambda x: ax.grad(lambda y: total(y) ** 2 / 2**15)(x)[0, 0])(x) * 4,
    ):
        assert slope.dtype == dtype and slope.tolist() == [[4096, 4096]]


@pytest.mark.parametrize("no", [False, 0, numpy.False_])
def test_the_older_flags_of_a_loss_go_by_their_truth(no):
    x, y = ax.array([1.0, 3]), ax.zeros(2)
    assert nn.l1_loss(x, y, size_average=no) == 4
    assert nn.l1_loss(x, y, reduce=no).tolist() == [1, 3]


def test_batch_norm_backward_reduce_gives_what_is_asked_for():
    x, known = ax.array(X), (ax.zeros(3), ax.full(3, 2.0), ax.ones(3))
    *others, of_weight, of_bias = nn.batch_norm_backward_reduce(x, x, *known, False, True, False)
    assert others == [None, None] and of_bias is None
    close(of_weight, 2 * (X * X).sum((0, 2)))


@pytest.mark.parametrize("value", [0.1, 12345.6, 3e30])
def test_norms_of_a_constant_are_zero(value):
    x = numpy.full((2, 4, 100), value, "float32")
    for y in (
        *(nn.layer_norm(x, 100), nn.group_norm(x, 2), nn.instance_norm(x)),
        nn.batch_norm(x, None, None, training=True),
    ):
        close(y, numpy.zeros(x.shape), atol=1e-6)
