"""Checks the stand-in. `test_cuda_simulator.py` runs this in a process of its own."""

import itertools

import cupy as cp
import cupy_control as control
import cupyx
import numpy as np
from cupy import asarray as dev
from cupy._formulas import CompileException
from cupy.cuda.runtime import CUDARuntimeError
from cupyx.scipy import linalg, special
from numpy import inf, nan


def same(x, expected, dtype=None):
    assert isinstance(x, cp.ndarray) and x.shape == np.shape(expected)
    assert dtype is None or x.dtype == dtype, x.dtype
    np.testing.assert_allclose(x.get() + 0.0, np.asarray(expected) + 0.0, rtol=2e-3, atol=1e-300)


def refused(error, function, *args, **keywords):
    try:
        function(*args, **keywords)
    except error:
        return
    raise AssertionError(f"{function} did not raise {error}")


def check_memory():
    before = control.counters()["live_bytes"]
    memory = cp.cuda.alloc(32)
    assert control.counters()["live_bytes"] - before == 512
    x = cp.ndarray(4, "d", memory)
    assert (x.get() > 1e100).all()
    x.set(np.arange(4.0))
    same(cp.ndarray((2, 4), "d", memory + 24, (0, -8)), [[3, 2, 1, 0]] * 2)
    assert x[1:].data.ptr == memory.ptr + 8 == x[1:].__cuda_array_interface__["data"][0]
    for shape, dtype, offset in ((5, "d", 0), (1, "d", 4), (1, "D", 8)):
        refused(CUDARuntimeError, cp.ndarray, shape, dtype, memory + offset)
    unowned = cp.cuda.UnownedMemory(memory.ptr + 8, 16, x)
    same(cp.ndarray(2, "d", cp.cuda.MemoryPointer(unowned, 0)), [1, 2])
    host = np.zeros(4)
    memory.copy_to_host(host.ctypes.data, 32)
    assert host[3] == 3 and cp.from_dlpack(x).data.ptr == memory.ptr
    refused(TypeError, cp.from_dlpack, host)
    x[1:] = x[:-1]
    assert x[3].item() > 1e100
    del x, memory, unowned
    assert control.counters()["live_bytes"] == before
    control.set_memory_limit(1024)
    refused(cp.cuda.memory.OutOfMemoryError, cp.zeros, 1000)
    control.set_memory_limit(None)


def check_devices():
    x = cp.arange(4)
    with cp.cuda.Device(1):
        for function in (cp.negative, cp.sum, cp.sort, lambda x: x.astype("f")):
            refused(ValueError, function, x)
        y = dev(x)
        assert (y.device.id, x[::2].device.id, x.get()[3]) == (1, 0, 3)
    cp.copyto(y, x[::-1])
    same(y, [3, 2, 1, 0])
    refused(CUDARuntimeError, cp.cuda.Device(2).use)


def check_refusals():
    x, host = cp.ones(2), np.ones(2)
    refused(TypeError, np.asarray, x)
    for function, bad in itertools.product((cp.exp, cp.sum, cp.sort, cp.fft.fft), (host, [1.0])):
        refused(TypeError, function, bad)
    refused(TypeError, lambda: host + x)
    refused(TypeError, cp.add, x, x, where=True)
    refused(TypeError, cp.add, x, x, out=cp.ones(2, "i"), casting="same_kind")
    refused(TypeError, x.astype, "f", casting="unsafe")
    refused(TypeError, cp.logical_not, x * 1j)
    refused(CompileException, cp.copysign, x * 1j, x)
    refused(TypeError, cp.clip, x * 1j, 0, 1)
    refused(TypeError, cp.add.at, cp.ones(2, "b"), dev([0]), 1)
    refused(OverflowError, cp.add, cp.ones(2, "b"), 300)
    refused(ValueError, x.__setitem__, ..., host)
    refused(ValueError, dev, ["text"])
    assert not any(hasattr(cp, name) for name in ("errstate", "vecdot", "spacing"))
    assert not hasattr(special, "iv")


def check_indexing():
    x = cp.arange(4)
    same(x[dev([5, -6])], [1, 2])
    same(x[1], 1)
    refused(IndexError, x.__getitem__, 4)
    x[dev([0, 0, 5])] = dev([7, 8, 9])
    cp.add.at(x, dev([3, 3]), 1)
    same(x, [7, 9, 2, 5])
    x[x > 6] = 0
    same(x.reshape(2, 2)[..., dev([3])], [[0], [5]])


def check_values():
    same(dev([-1, inf, nan], "f").astype("I"), [0, 2**32 - 1, 0])
    same(dev([nan]).astype("i"), [-(2**31)])
    same(dev([300, inf], "f").astype("b"), [44, -1])
    same(dev([1e-40], "f") * 1, [0])
    same(dev([2, -1, 1]) ** -3, [0, -1, 1])
    same(dev([1]) // 0, [0])
    assert (dev([1]) << 64).item() != 0
    same(dev([1.0]) // 0.1, [10])
    same(dev([1.0]) % inf, [nan])
    assert cp.fmod(dev([2**53 + 1]), 2).item() == 0
    same(cp.power(dev([3], "b"), 2, dtype="b"), [1])
    same(cp.clip(dev([1.0]), nan, 2), [1])
    same(cp.argmax(dev([nan, 1, nan])), 2)
    same(cp.var(dev([1.0, 2]), ddof=2), nan)
    same(cp.mean(cp.empty(0)), nan)
    same(cp.convolve(dev([nan, 1, 1]), dev([1.0])), [nan] * 3)
    same(special.erf(cp.ones(1, "e")), [0.8427], "d")
    same(special.gamma(dev([3.5]), dtype="d"), [2])
    same(special.xlog1py(0.0, dev([nan])), [0])
    same(special.polygamma(dev([1]), dev([1.0])), [np.pi**2 / 6])
    x = cp.ones(1)
    x[...] = -0.0
    assert not cp.signbit(x).item()


def check_linalg():
    singular = cp.zeros((2, 2))
    same(cp.linalg.inv(cp.stack([singular, cp.eye(2)])), [np.ones((2, 2)), np.eye(2)])
    with cupyx.errstate(linalg="raise"):
        refused(np.linalg.LinAlgError, cp.linalg.cholesky, singular)
    refused(ValueError, cp.linalg.solve, cp.eye(2), cp.ones((3, 2, 1)))
    refused(TypeError, cp.linalg.inv, cp.eye(2, dtype="e"))
    refused(ValueError, linalg.expm, cp.ones((2, 2, 2)))
    same(cp.linalg.eigvals(cp.eye(2)), [1, 1], "D")
    same(linalg.solve_triangular(dev([[1, 1], [0, 2]], "f"), cp.ones(2)), [0.5, 0.5], "f")


def check_counters():
    control.reset()
    x = dev(np.ones(4))
    total = (x + 1).sum()
    assert control.counters()["waits"] == 0
    assert total.item() == 8 and x[x > 0].size == 4
    wanted = {"launches": 4, "upload_bytes": 32, "download_bytes": 8, "waits": 2}
    assert wanted.items() <= control.counters().items()
    assert ("cupy.ndarray.sum", ()) in control.names_used()


def check_ordinary_results_are_numpys():
    for name in dir(cp):
        ufunc = getattr(cp, name)
        for loop in ufunc.types if isinstance(ufunc, cp.ufunc) else ():
            codes = loop.partition("->")[0]
            broken = name in ("arctan2", "atan2", "copysign", "hypot", "nextafter")
            if set(codes) & set("?EV" + "FD" * broken):
                continue
            hosts = [np.array([3 - i, 1], code) for i, code in enumerate(codes)]
            with np.errstate(all="ignore"):
                expected = getattr(np, name)(*hosts)
            found = ufunc(*map(dev, hosts))
            pairs = zip(found, expected, strict=True) if ufunc.nout > 1 else [(found, expected)]
            for x, y in pairs:
                assert x.dtype == y.dtype, (name, loop)
                np.testing.assert_allclose(x.get() + 0.0, y + 0.0, 2e-3, err_msg=f"{name} {loop}")
    a = np.array([[4.0, 1], [1, 3]])
    for module, reference, names in (
        (cp, np, "sum prod max min any all mean var std argmax argmin count_nonzero cumsum sort"),
        (cp, np, "cumprod argsort flatnonzero unique tril triu around nan_to_num ravel flip"),
        (cp.fft, np.fft, "fft ifft rfft irfft hfft ihfft fft2 rfftn irfftn fftshift"),
        (cp.linalg, np.linalg, "cholesky inv det pinv eigvalsh"),
    ):
        for name in names.split():
            expected = getattr(reference, name)(a)
            same(getattr(module, name)(dev(a)), expected, np.asarray(expected).dtype)
    for name in ("qr", "svd", "eigh", "eig", "slogdet", "lstsq"):
        count = 1 + (name == "lstsq")
        found = getattr(cp.linalg, name)(*[dev(a), dev(a[0] + 1)][:count])
        for x, y in zip(found, getattr(np.linalg, name)(*[a, a[0] + 1][:count]), strict=True):
            same(x, y)
    same(cp.einsum("ij,jk", dev(a), dev(a)), a @ a)
    same(dev(a) @ cp.linalg.solve(dev(a), dev(a[0])), a[0])


if __name__ == "__main__":
    for check in [value for name, value in globals().items() if name.startswith("check_")]:
        check()
