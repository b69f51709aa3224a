"""The core's side of a device, on a pretend one that has no negative strides."""

import threading
import warnings

import numpy
import pytest

import arrayx as ax
from checks import close

DEVICE = "pretend:0"
START = numpy.arange(12.0).reshape(3, 4)


def slice_of_everything(np, a):
    backwards = a[::-1, ::-2]
    backwards += a[:, :2] * 2
    a[0] = a[1, ::-1]
    a[1:, 0] = 7
    a.T[1] = a[:, 2] - a[0, 0]
    flat = a.T.reshape(-1)
    return np.sum(a @ a.T, axis=0) + flat[::-4] @ backwards @ backwards.T + a.max()


def test_kernels_views_and_writes_need_no_host(no_fallback):
    a, want = ax.asarray(START, device=DEVICE), START.copy()
    got = slice_of_everything(ax, a)
    assert got.device == DEVICE and type(got) is ax.ndarray
    close(got, slice_of_everything(numpy, want))
    close(a, want)


def test_promotion_and_operands_from_the_host(no_fallback):
    a = ax.asarray(START, dtype="f", device=DEVICE)
    assert (a * 2.5).dtype == numpy.float32 and (a + START).dtype == numpy.float64
    close(START[0] - a + [1, 2, 3, 4], START[0] - START + [1, 2, 3, 4])
    assert (a > 3).sum().dtype == numpy.int64 and (a > 3).sum() == 8
    assert numpy.sum(a, axis=0).device == DEVICE


def test_elements_act_like_immutable_scalars(no_fallback):
    a = ax.asarray([1, 2, 3], device=DEVICE)
    element = alias = a[1]
    element += 1
    a[1] = 9
    assert (alias, element) == (2, 3) and f"{element:03d}" == "003"
    assert {2: "found"}[alias] == "found" and "abc"[alias] == "c"
    with pytest.raises(TypeError, match="item assignment"):
        alias[...] = 0


def test_errors_leave_the_array_alone(no_fallback):
    a = ax.asarray(START, device=DEVICE)
    for error, action in [
        (IndexError, lambda: a[3]),
        (ValueError, lambda: a + a.T),
        (ValueError, lambda: a @ a),
        (ValueError, lambda: a.__setitem__(0, a[:, 0])),
        (ValueError, lambda: ax.broadcast_to(a, (2, 3, 4)).__setitem__(0, 1)),
        (TypeError, lambda: ax.add(a, 1j, out=a)),
        (ax.exceptions.AxisError, lambda: a.sum(axis=2)),
    ]:
        with pytest.raises(error):
            action()
    close(a, START)


def test_fallback_warns_once_and_keeps_aliasing():
    a = ax.asarray(START, device="pretend:1")
    with pytest.warns(ax.FallbackWarning, match="cbrt .* pretend:1") as caught:
        ax.cbrt(a)
    assert caught[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ax.cbrt(a)
        warnings.simplefilter("ignore")
        ax.fill_diagonal(ax.fliplr(a), -1)
    want = START.copy()
    numpy.fill_diagonal(numpy.fliplr(want), -1)
    close(a, want)


def test_fallback_can_be_forbidden(no_fallback):
    with pytest.raises(NotImplementedError, match="tan has no kernel"):
        ax.tan(ax.ones(2, device=DEVICE))


def test_two_devices_do_not_mix():
    a = ax.ones(2, device=DEVICE)
    for other in (ax.ones(2), a.to_device("pretend:1")):
        with pytest.raises(ValueError, match="add got arrays on different devices"):
            a + other


def test_conversion_to_numpy_copies():
    a = ax.asarray(START, device=DEVICE)
    numpy.asarray(a)[0] = -1
    close(a.to_device("cpu"), START)
    assert a.tolist() == START.tolist() and "device='pretend:0'" in repr(a)
    assert ax.shape(a) == (3, 4) and not isinstance(a, numpy.ndarray)
    with pytest.raises(ValueError, match="without a copy"):
        numpy.asarray(a, copy=False)
    with pytest.raises(TypeError, match="CPU"):
        memoryview(a)


def test_default_device_is_scoped_to_its_block_and_thread():
    elsewhere, on_cpu = [], ax.ones(2)
    with ax.default_device("pretend"):
        made = [ax.zeros(2), ax.array([1.0]), ax.random.default_rng(0).random(2)]
        assert {array.device for array in made} == {DEVICE}
        assert ax.ones(2, device="cpu").device == (on_cpu + 1).device == "cpu"
        assert ax.array(["text"]).device == "cpu"
        thread = threading.Thread(target=lambda: elsewhere.append(ax.ones(2).device))
        thread.start()
        thread.join()
    assert elsewhere == ["cpu"] and ax.ones(2).device == "cpu"


def test_unknown_and_broken_devices(monkeypatch):
    from arrayx_signatures.core import devices

    def broken():
        raise OSError("no driver")

    monkeypatch.setitem(devices._loaders, "broken", broken)
    listed = [device for device in ax.devices() if device.startswith(("cpu", "pre", "broken"))]
    assert listed == ["cpu", "pretend:0", "pretend:1"]
    with pytest.raises(ax.BackendUnavailableError, match=r"broken .* no driver"):
        ax.ones(2, device="broken:0")
    with pytest.raises(ValueError, match="pretend:7"):
        ax.ones(2, device="pretend:7")
    with pytest.raises(TypeError, match="only on the CPU"):
        ax.array(["text"], device=DEVICE)


@pytest.mark.parametrize("transform", [ax.grad, ax.vmap, ax.jacfwd])
def test_a_write_to_an_uploaded_argument_reaches_it(transform, quiet_fallback):
    def f(x):
        x[..., 0] = -1
        return x.sum()

    argument = START.copy()
    with ax.default_device(DEVICE):
        transform(f)(argument[:, ::-1])
    close(argument, numpy.where([0, 0, 0, 1], -1, START))


def test_the_standard_namespace_returns_arrays_and_not_scalars(quiet_fallback):
    xp = ax.array_api
    total = xp.sum(xp.asarray(START, device=DEVICE))
    total[...] = 1
    assert type(total) is ax.ndarray and total == 1
    assert xp.tanh(xp.asarray(complex(numpy.inf, 1), device=DEVICE)) == 1


def test_scalars_have_the_methods_of_numpys(no_fallback):
    total, count = ax.asarray([0.25, 0.5], device=DEVICE).sum(), ax.asarray([7], device=DEVICE)[0]
    assert (total.item(), total.tolist(), count.item()) == (0.75, 0.75, 7)
    assert type(total.item()) is float and total.tobytes() == numpy.float64(0.75).tobytes()
    assert total.as_integer_ratio() == (3, 4) and count.bit_count() == 3


def test_an_integer_scalar_repeats_a_sequence(no_fallback):
    count = ax.asarray([2, 3], device=DEVICE).max()
    assert [[0] * count, count * (1, 2), "-" * count] == [[0, 0, 0], (1, 2, 1, 2, 1, 2), "---"]


@pytest.mark.parametrize(
    "write",
    [
        lambda np, target, x, index: np.put(target, index, x),
        lambda np, target, x, index: np.place(target, target > 4, x),
        lambda np, target, x, index: np.fill_diagonal(target, x),
        lambda np, target, x, index: np.add.at(target, (index, index), x),
        lambda np, target, x, index: np.maximum.at(target, (index, 0), x),
        lambda np, target, x, index: np.copyto(target[:, 0], x, where=x > 25),
    ],
)
def test_device_values_are_written_to_a_numpy_array(write, no_fallback):
    got, want, operands = START.copy(), START.copy(), ([20.0, 30.0, 40.0], [2, 0, 2])
    write(numpy, want, *map(numpy.array, operands))
    x, index = (ax.asarray(operand, device=DEVICE) for operand in operands)
    write(ax, got, x, index)
    close(got, want)
    with pytest.raises(TypeError, match="stop_gradient"):
        ax.grad(lambda x: write(ax, got, x, index))(x)


@pytest.mark.parametrize(
    "expression",
    [
        "names[index]",
        "names[index.max()]",
        "names[index > 0]",
        "np.where(index > 0, 'yes', 'no')",
        "np.datetime64('2020-01-31') + index * np.timedelta64(1, 'D')",
        "index == None",
        "index.astype(str)",
        "np.zeros_like(index, object)",
        "np.array([index[0], 'a'])",
        "(names.__setitem__(index, 'z'), names)[1]",
        "(names.__setitem__(..., index), names)[1]",
    ],
)
def test_text_dates_and_objects_mix_with_device_arrays(expression, quiet_fallback):
    def result(np, **where):
        scope = {"names": np.array(["a", "b", "c"]), "index": np.array([2, 0, 2], **where)}
        return numpy.asarray(eval(expression, {"np": np, **scope}))

    numpy.testing.assert_array_equal(result(ax, device=DEVICE), result(numpy), strict=True)


@pytest.mark.parametrize(
    "expression",
    [
        "np.split(x, n[0])[1]",
        "np.array_split(x, n, axis=n[0] - 1)[2]",
        "np.hsplit(x.T, indices_or_sections=n[0])[1]",
        "np.resize(x, n[1])",
        "np.resize(x, n)",
        "np.histogram(x, n[1])[0]",
        "np.random.default_rng(n[0]).random(n)",
        "np.random.RandomState(n[0]).rand(2)",
        "np.random.SeedSequence(n[0]).generate_state(2)",
    ],
)
def test_counts_and_seeds_may_be_on_a_device(expression, quiet_fallback):
    x, n = START.T, numpy.array([2, 3])
    got = eval(
        expression, {"np": ax, "x": ax.asarray(x, device=DEVICE), "n": ax.asarray(n, device=DEVICE)}
    )
    close(got, eval(expression, {"np": numpy, "x": x, "n": n}))


def test_nditer_reads_a_device_array_and_refuses_to_write_it():
    a = ax.asarray(START, device=DEVICE)
    assert sum(ax.nditer(a)) == 66
    with pytest.raises(ValueError, match="read-only"):
        ax.nditer(a, op_flags=["readwrite"])


@pytest.mark.filterwarnings("ignore:Setting the shape:DeprecationWarning")  # from NumPy 2.5
def test_the_shape_can_be_set(no_fallback):
    a = ax.asarray(START, device=DEVICE)
    row = a[0]
    a.shape = (2, -1)
    a[0, 0] = -1
    assert a.tolist() == [[-1, 1, 2, 3, 4, 5], [6, 7, 8, 9, 10, 11]] and row.tolist() == [
        -1,
        1,
        2,
        3,
    ]


def test_a_truth_value_as_an_index(quiet_fallback):
    a = ax.asarray(START, device=DEVICE)
    assert a[a.any()].tolist() == [START.tolist()] and a[a.all()].shape == (0, 3, 4)


def test_numbers_and_numpy_arguments_follow_the_other_arguments(quiet_fallback):
    def f(w, x):
        return (w * x).sum()

    x = ax.asarray(START, device=DEVICE)
    for transform in (ax.grad, ax.jacrev, ax.jacfwd):
        assert transform(f)(2.0, x) == START.sum()
        close(transform(f)(numpy.ones(4), x), START.sum(0))
    assert ax.jvp(f, (2.0, x), (1.0, 0 * x))[1] == START.sum()
    close(ax.vmap(f)(numpy.ones(3), x), START.sum(1))
