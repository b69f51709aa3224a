"""The current device, streams, and sharing memory with CuPy. The simulator counts races."""

import ctypes
import re
import subprocess
import sys

import ml_dtypes
import numpy
import pytest

import arrayx as ax
from checks import close
from folders import ROOT
from meters import meter_for

pytestmark = [pytest.mark.cuda, pytest.mark.usefixtures("no_fallback")]


def gpus():
    return [name for name in ax.devices() if name.startswith("cuda")]


@pytest.fixture
def two_gpus():
    if len(gpus()) < 2:
        pytest.skip("it needs two GPUs")


@pytest.fixture
def cupy():
    import cupy

    meter = meter_for("cuda")
    for device in gpus()[:2]:
        ax.synchronize(device)
    if meter:
        meter.control.reset()
    with cupy.cuda.Device(0):
        yield cupy
    assert not meter or meter.control.counters()["races"] == 0


def new_stream(cupy, number):
    with cupy.cuda.Device(number):
        return cupy.cuda.Stream(non_blocking=True)


@pytest.mark.slow
@pytest.mark.skipif(not meter_for("cuda"), reason="only the simulator lists the contexts")
def test_using_one_gpu_makes_no_context_on_another():
    program = """
import arrayx as ax, cupy, cupy_control, threading
def work():
    x = ax.asarray([[1.0, 2.0]], device="cuda:1")
    ax.synchronize("cuda:1")
    assert ax.jit(lambda x: ax.exp(x.T @ x) + 1)(x).tolist() and x.__cuda_array_interface__
    assert ax.from_dlpack(cupy.from_dlpack(x)).device == "cuda:1"
    print(*cupy_control.contexts)
work()
threading.Thread(target=work).start()
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == ["1", "1"]


def test_the_current_device_is_left_as_it_was(cupy, two_gpus):
    for current, other in ((0, 1), (1, 0)):
        with cupy.cuda.Device(current):
            assert (ax.ones(3, device=f"cuda:{other}") + 1).sum() == 6
            assert cupy.cuda.runtime.getDevice() == current


def test_work_goes_on_cupys_current_stream(cupy):
    with new_stream(cupy, 0):
        ours = ax.asarray(cupy.arange(4.0) * 2) + 1
        assert (cupy.from_dlpack(ours) - 1).get().tolist() == [0, 2, 4, 6]


def test_calls_keep_their_order_across_streams(cupy):
    first, second = new_stream(cupy, 0), new_stream(cupy, 0)
    with first:
        x = ax.asarray([1.0, 2.0, 3.0], device="cuda:0")
        y = x // 0.1234375  # its formula caches the divisor on the device
    with second:
        z = y + x // 0.1234375
        del y  # back to the first stream's pool, while the second reads it
    with first:
        x += ax.ones_like(x)
    assert (x.tolist(), z.tolist()) == ([2, 3, 4], [16, 32, 48])


def test_a_transfer_follows_the_streams_of_both_devices(cupy, two_gpus):
    with new_stream(cupy, 0), cupy.cuda.Device(1), new_stream(cupy, 1):
        x = ax.arange(3.0, device="cuda:0") + 1
        y = x.to_device("cuda:1")
        x *= 2
        assert (y.tolist(), x.tolist()) == ([1, 2, 3], [2, 4, 6])


def test_a_consumer_waits_for_the_arrays_own_device(cupy, two_gpus):
    x = ax.arange(3.0, device="cuda:1") + 1
    stream = new_stream(cupy, 1)
    capsule = x.__dlpack__(stream=stream.ptr, max_version=(1, 0))  # while GPU 0 is current

    class Ready:
        __dlpack_device__ = x.__dlpack_device__

        def __dlpack__(self, **options):
            return capsule

    with cupy.cuda.Device(1), stream:
        assert cupy.from_dlpack(Ready()).get().tolist() == [1, 2, 3]


def test_the_cuda_array_interface_names_the_stream_of_the_arrays_device(cupy, two_gpus):
    with cupy.cuda.Device(1), new_stream(cupy, 1) as stream, cupy.cuda.Device(0):
        assert ax.ones(3, device="cuda:1").__cuda_array_interface__["stream"] == stream.ptr


def test_the_cuda_array_interface_shares_memory_on_any_device(cupy, two_gpus):
    class InterfaceOnly:
        def __init__(self, array):
            self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__

    with cupy.cuda.Device(1):
        theirs = cupy.arange(3.0)
    ours = ax.asarray(InterfaceOnly(theirs))
    ours += 1
    assert ours.device == "cuda:1" and theirs.get().tolist() == [1, 2, 3]


def test_cupy_is_told_that_an_array_is_bfloat16(cupy):
    ours = ax.array([1.5, 2], ml_dtypes.bfloat16, device="cuda:0")
    theirs = cupy.asarray(ours)
    assert theirs.dtype == ml_dtypes.bfloat16
    theirs[...] = theirs + theirs
    assert ours.tolist() == [3, 4]


def test_dlpacks_read_only_flag_is_kept(cupy):
    theirs = cupy.arange(3.0)
    contents = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )

    class ReadOnly:
        __dlpack_device__ = theirs.__dlpack_device__

        def __dlpack__(self, **options):
            capsule = theirs.__dlpack__(**options)
            ctypes.c_uint64.from_address(contents(capsule, b"dltensor_versioned") + 24).value = 1
            return capsule

    ours = ax.from_dlpack(ReadOnly())
    with pytest.raises(ValueError, match="read-only"):
        ours += 1
    assert ours.tolist() == [0, 1, 2] and ax.from_dlpack(theirs).flags.writeable


@pytest.mark.parametrize("staged_bytes", [0, 1 << 20])
def test_pinned_memory_may_change_after_an_upload(cupy, staged_bytes, monkeypatch):
    monkeypatch.setattr("arrayx_backends.cuda.transfers.STAGED_BYTES", staged_bytes)
    host = numpy.frombuffer(cupy.cuda.alloc_pinned_memory(24), float, 3)
    host[:] = 1, 2, 3
    x = ax.asarray(host, device="cuda:0")
    host[:] = 0
    assert x.tolist() == [1, 2, 3]


@pytest.mark.slow
@pytest.mark.parametrize("transform", [lambda f: f, ax.jit, ax.checkpoint])
def test_the_manuals_own_kernel_among_deferred_operations(cupy, transform, tier):
    manual = (ROOT / "docs" / "cuda.md").read_text()
    exec(re.findall("(?s)```python\n(.*?)```", manual)[0], scope := {})

    def loss(x):
        doubled = x.T * 2
        cubes = scope["cube"](doubled)
        doubled += 1  # after the kernel has read it
        return (cubes * 0.5 + doubled).sum()

    host = numpy.linspace(0, 1, 1 << 15, dtype="f").reshape(128, -1)
    x = ax.asarray(host, device=gpus()[-1])
    for step in (transform(ax.value_and_grad(loss)), ax.value_and_grad(transform(loss))):
        value, slopes = step(x)
        close(value, (4 * host**3 + 2 * host + 1).sum(), rtol=1e-5)
        close(slopes, 12 * host**2 + 2, rtol=1e-5)
