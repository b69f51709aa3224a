"""What every built-in device promises. They run on hardware, or in a simulator."""

import gc
import threading
import tracemalloc

import numpy
import pytest
from hypothesis import settings

import arrayx as ax
import device_steps
from arrayx_signatures.core import journal
from checks import close, same

pytestmark = pytest.mark.usefixtures("no_fallback")
STEPS = 1000 if settings.default.max_examples >= 300 else 30


@pytest.mark.parametrize("program", [device_steps.training, device_steps.stencil])
def test_whole_programs_need_no_host(device, program):
    step, want = program(device)
    got = step()
    assert (got.device, got.dtype) == (device, numpy.float32)
    close(got, want, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("program", [device_steps.training, device_steps.stencil])
def test_steps_neither_transfer_nor_wait_nor_leak(device, meter, program):
    step, _ = program(device)
    for _ in range(3):
        step()
    ax.synchronize(device)
    gc.collect()
    gc.disable()
    try:
        before = meter.read()
        for _ in range(STEPS):
            step()
        assert meter.read() == before
    finally:
        gc.enable()
        ax.synchronize(device)


def test_elementwise_ops_reductions_and_matmul_never_wait(device, meter):
    x, n = ax.ones((4, 4), "f", device=device), ax.arange(4, device=device)
    before = meter.read()
    results = [
        x // 3,
        n // n,
        n % 0,
        n << n,
        ax.where(x > 0, x, 2),
        x.astype(int),
        x**x,
        x[::-1] @ x,
    ]
    results += [f(x) for f in (ax.sum, ax.max, ax.argmax, ax.std, ax.any, ax.cumsum, ax.sign)]
    after = meter.read()
    assert (after.transfers, after.waits) == (before.transfers, before.waits)
    assert {result.device for result in results} == {device}


@pytest.mark.parametrize("index", [3, -4])
def test_an_index_out_of_range_raises_and_writes_nothing(device, index):
    x = ax.asarray([1.0, 2.0, 3.0], device=device)
    for key in (index, [0, index], ax.asarray([0, index], device=device)):
        for action in (
            x.__getitem__,
            x.take,
            lambda k: x.__setitem__(k, 9),
            lambda k: ax.add.at(x, k, 1),
        ):
            with pytest.raises(IndexError, match=f"index {index} is out of bounds"):
                action(key)
    assert x.tolist() == [1, 2, 3]


def test_answers_on_which_libraries_differ(device):
    def program(np, x):
        x[np.asarray([1, 1, 1], device=x.device)] = np.asarray([5, 6, 7], device=x.device)
        whole = x.astype("i4")
        return (
            x,
            whole / 2,
            whole + x.astype("f4"),
            whole // -2,
            whole % -4,
            (whole > 0).sum()[None],
        )

    start = numpy.array([-3.5, 0.0, 7.0])
    got = program(ax, ax.asarray(start, device=device))
    same([part.to_device("cpu") for part in got], program(numpy, start))
    with pytest.raises(ValueError, match="negative integer powers"):
        ax.arange(3, device=device) ** ax.asarray([1, -1, 1], device=device)


def test_work_goes_on_after_memory_runs_out(device):
    kept = ax.arange(4.0, device=device)
    with pytest.raises(MemoryError):
        ax.empty(1 << 42, device=device)
    assert (kept + kept).tolist() == [0, 2, 4, 6]


def test_cached_memory_is_freed_before_it_runs_out(device, meter):
    with meter.memory_limited_to(meter.read().live_bytes + (4 << 20)):
        for megabytes in (3.0, 2.0, 3.5, 1.0):
            assert ax.ones(int(megabytes * (1 << 18)), "f", device=device)[-1] == 1
        with pytest.raises(MemoryError):
            ax.ones(1 << 30, "f", device=device)


def test_memory_is_counted_and_its_cache_emptied(device):
    gc.collect()
    ax.empty_cache(device)
    if not (start := ax.memory_stats(device)):
        assert device == "torch:cpu" and ax.memory_stats("cpu") == {}
        return
    x = ax.empty(1 << 23, "f", device=device)
    held = ax.memory_stats(device)["used_bytes"] - start["used_bytes"]
    assert x.nbytes <= held < 1.2 * x.nbytes
    del x
    with ax.default_device(device):
        assert ax.memory_stats() == start | {"cached_bytes": start["cached_bytes"] + held}
        ax.empty_cache()
    assert ax.memory_stats(device) == start


def test_an_operation_on_a_view_writes_in_place(device):
    ours, theirs = ax.arange(12.0, device=device).reshape(3, 4), numpy.arange(12.0).reshape(3, 4)
    for x in (ours, theirs) * 2:
        with journal.kept() as entries:
            x[1:] += 1
        assert (entries["kernel", "add"], entries["kernel", "copy"]) == (x is ours, 0)
        x[:, ::2] *= x[:, 1::2]
        x[::-1, 1] -= 3
        x[:, 2] //= 2
    close(ours, theirs)


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0, 1)])
def test_a_download_is_not_copied_again_on_the_host(device, axes):
    host = numpy.arange(1 << 16, dtype="f").reshape(16, 32, -1)
    x = ax.asarray(host, device=device).transpose(axes)
    tracemalloc.start()
    try:
        got = numpy.asarray(x)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * x.nbytes and (got == host.transpose(axes)).all()


def test_threads_share_devices(device):
    siblings = [name for name in ax.devices() if name[:4] == device[:4]]
    shared, totals = ax.arange(100, device=device), {}

    def work(number):
        mine = shared.to_device(siblings[number % len(siblings)])
        totals[number] = int(sum((mine * number).sum() for _ in range(10)))

    threads = [threading.Thread(target=work, args=[number]) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == {number: 49_500 * number for number in range(4)}


def test_gradients_cross_devices(device):
    last = [name for name in ax.devices() if name[:4] == device[:4]][-1]
    gradient = ax.grad(lambda x: (x.to_device(last) ** 2).sum())(ax.arange(3.0, device=device))
    assert gradient.device == device and gradient.tolist() == [0, 2, 4]


def test_dlpack_copies_to_the_host_on_request(device):
    x = ax.arange(3.0, device=device)
    close(numpy.from_dlpack(x[::-1], device="cpu"), [2, 1, 0])
    close(numpy.from_dlpack(ax.broadcast_to(x, (1, 3)), device="cpu"), [[0, 1, 2]])
    assert ax.shares_memory(ax.from_dlpack(x), x) and ax.from_dlpack(x[1, ...]) == 1


@pytest.mark.cuda
def test_memory_is_shared_with_cupy():
    import cupy

    class InterfaceOnly:
        def __init__(self, array):
            self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__

    cupy.cuda.Device(0).use()
    theirs, ours = cupy.arange(6.0), ax.arange(6.0, device="cuda")
    for adopt in (ax.from_dlpack, ax.asarray, lambda x: ax.asarray(InterfaceOnly(x))):
        adopted = adopt(theirs[::2])
        adopted += 1
        assert adopted.device == "cuda:0"
    for export in (cupy.from_dlpack, cupy.asarray):
        export(ours[1::2])[...] += 1
    assert theirs.get().tolist() == [3, 1, 5, 3, 7, 5] and ours.tolist() == [0, 3, 2, 5, 4, 7]
    with pytest.raises(TypeError, match="stop_gradient"):
        ax.grad(cupy.from_dlpack)(ours)


@pytest.mark.torch
def test_memory_is_shared_with_pytorch():
    import torch

    theirs, ours = torch.arange(3.0), ax.arange(3.0, device="torch:cpu")
    torch.from_dlpack(ours).mul_(2)
    assert ours.tolist() == [0, 2, 4]
    assert ax.from_dlpack(theirs, device="torch:cpu").tolist() == [0, 1, 2]


def test_views_that_start_inside_an_element(device, monkeypatch):
    monkeypatch.setenv("ARRAYX_FALLBACK", "allow")

    def program(x):
        pairs = x[:, 1:5].view(complex)
        pairs[[0, 1], [1, 0]] = 1j
        words = x.ravel().view("u1")[1:9].view("i4")
        words[[1]] = 7
        return x, pairs[[1, 0]], numpy.from_dlpack(pairs, device="cpu")

    start = numpy.arange(12.0).reshape(2, 6)
    got = program(ax.asarray(start, device=device))
    for ours, theirs in zip(got, program(start), strict=True):
        numpy.testing.assert_array_equal(numpy.asarray(ours), theirs, strict=True)


def test_whole_powers_of_complex_numbers_are_exact(device):
    z = ax.asarray([1j, 1 + 1j, -2], "F", device=device)
    assert (z**3).tolist() == [-1j, -2 + 2j, -8] and (z**-2).tolist() == [-1, -0.5j, 0.25]
    assert ax.power(z, 6).tolist() == [-1, -8j, 64]
