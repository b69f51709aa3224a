"""Shows that each of the Ascend simulator's rules fires.

CANN can be initialised only once in a process, so this file also runs as a script, which forks
a child for each scenario and reports how it ended.
"""

import atexit
import ctypes
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from folders import SUPPORT
from simulators.ascend import abi, control, environment
from simulators.ascend.kernels import KERNELS
from simulators.ascend.raw_client import CODES, ON_DEVICE, TO_DEVICE, Client, Failure

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="CANN is for Linux")

F32, I8, U8 = (CODES[np.dtype(name)] for name in ("f4", "i1", "u1"))
SCENARIOS = {}
ENDINGS = {}


def scenario(function):
    """Runs on device 0, and must account for every violation it causes. It may leak."""

    def run():
        npu = start()
        function(npu)
        assert not control.take_violations()
        os._exit(0)

    SCENARIOS[function.__name__] = run
    ENDINGS[function.__name__] = 0, ""


def ends_with(status, text=""):
    """Runs from before aclInit to the process's exit."""

    def register(function):
        SCENARIOS[function.__name__] = function
        ENDINGS[function.__name__] = status, text

    return register


def start():
    npu = Client()
    npu.aclInit(None)
    npu.aclrtSetDevice(0)
    return npu


@contextmanager
def refused(status=161002, text="", violations=0):
    with pytest.raises(Failure, match=text or None) as failure:
        yield
    assert failure.value.args[0] == status
    assert len(control.take_violations()) == violations


def violates(text, status=161002):
    return refused(status, text, violations=1)


@scenario
def work_waits_for_a_synchronisation(npu):
    out = npu.empty((2,))
    npu.launch("Add", npu.tensor([1, 2]), npu.tensor([3, 4]), npu.scalar(2), out)
    assert (npu.peek(out) > 1e38).all()
    assert_array_equal(npu.read(out), [7, 10])
    counts = control.counters()
    assert counts.launches == {"Add": 1}
    assert (counts.host_to_device_bytes, counts.device_to_host_copies) == (16, 2)
    assert (counts.synchronisations, counts.mallocs, counts.live_bytes) == (1, 3, 24)
    assert (counts.live_descriptors, counts.live_executors) == (4, 0)


@scenario
def only_pinned_copies_are_asynchronous(npu):
    out, pinned = npu.empty((1,), "u1"), npu.make(npu.aclrtMallocHost, 1)
    npu.aclrtMemset(pinned, 1, 5, 1)
    npu.aclrtMemcpyAsync(npu.contents[out][0], 1, pinned, 1, TO_DEVICE, None)
    assert npu.peek(out) != 5 and npu.read(out) == 5
    npu.aclrtMemcpyAsync(npu.contents[out][0], 1, b"\x06", 1, TO_DEVICE, None)
    assert npu.peek(out) == 6


@scenario
def operands_are_checked(npu):
    x, wide = npu.tensor([1, 2]), npu.tensor([1, 2], "u4")
    for text, operator, *arguments in [
        ("not among", "Tanh", npu.empty((2,), "f8"), x),
        ("rank 0", "Log", npu.empty(()), npu.empty(())),
        ("expected shape", "Exp", x, npu.empty((3,))),
        ("cannot be converted", "Mul", x, x, npu.empty((2,), "i4")),
        ("cannot be promoted", "LtTensor", x, wide, npu.empty((2,), "?")),
        ("empty", "Inverse", npu.empty((0, 0)), npu.empty((0, 0))),
        ("too many axes", "Mul", *(npu.empty(s * 3, "f8") for s in [(2, 1), (2, 2), (2, 2)])),
    ]:
        with refused(text=text):
            npu.plan(operator, *arguments)
    with refused(161001):
        npu.plan("Exp", None, x)


@scenario
def views_are_checked(npu):
    base, out = npu.malloc(64), npu.empty((2,))
    for text, operator, *arguments in [
        ("aligned", "Exp", npu.view(base + 4, (2,)), out),
        ("negative", "Exp", npu.view(base, (2,), strides=(-1,), offset=1), out),
        ("overrun", "Exp", npu.view(base, (2,), offset=15), out),
        ("broadcast view", "Exp", out, npu.view(base, (2,), strides=(0,))),
        ("overlaps", "Exp", npu.view(base, (2,)), npu.view(base, (2,), offset=1)),
        ("contiguous", "Cast", npu.view(base, (2,), "?", (2,)), F32, out),
        ("contiguous", "InplaceCopy", npu.view(base, (2,), "c8", (2,)), npu.empty((2,), "c8")),
    ]:
        with violates(text):
            npu.plan(operator, *arguments)
    npu.launch("Exp", out, out)


@scenario
def casts_have_limits(npu):
    assert npu.compute("Cast", npu.tensor([np.nan]), I8, shape=(1,), dtype="i1") == 0
    with violates("1920", 507035):
        npu.compute("Cast", npu.tensor([1920], "i4"), I8, shape=(1,), dtype="i1")
    with violates("below zero", 507035):
        npu.compute("Cast", npu.tensor([-1], "f8"), U8, shape=(1,), dtype="u1")


@scenario
def results_are_canns(npu):
    large = npu.tensor([2**24 + 1], "i8")
    assert npu.compute("Mul", large, npu.tensor([1]), shape=(1,), dtype="f8") == 2**24
    assert npu.compute("Sign", npu.tensor([np.nan]), shape=(1,)) == 0
    assert npu.compute("ReduceSum", npu.tensor([[1, 2]]), npu.ints(), False, F32, shape=()) == 3
    assert_allclose(npu.compute("Logit", npu.tensor([0]), 0.25, shape=(1,)), -np.log(3), 1e-6)
    target, repeated = npu.tensor([0, 0]), npu.tensors(npu.tensor([1, 1], "i8"))
    npu.launch("IndexPutImpl", target, repeated, npu.tensor([5, 6]), False, False)
    assert_array_equal(npu.read(target), [0, 5])
    for stable, descending, order in [(1, 0, [0, 1, 2]), (1, 1, [2, 0, 1]), (0, 0, [1, 0, 2])]:
        arguments = npu.tensor([1, 1, 2]), stable, 0, descending, npu.empty((3,))
        assert_array_equal(npu.compute("Sort", *arguments, shape=(3,), dtype="i8"), order)


@scenario
def cube_math_type_lowers_precision(npu):
    value, out = 1 + 2**-20, npu.empty((1, 1))
    for math_type, expected in enumerate([value, 1, 1, 1, value]):
        npu.launch("Matmul", npu.tensor([[value]]), npu.tensor([[1]]), out, math_type)
        assert npu.read(out) == expected


@scenario
def saturation_affects_later_streams(npu):
    npu.aclrtSetDeviceSatMode(0)
    out = npu.empty((1,))
    for stream, is_infinite in [(None, True), (npu.make(npu.aclrtCreateStream), False)]:
        npu.launch("Exp", npu.tensor([1000]), out, stream=stream)
        assert np.isinf(npu.read(out)) == is_infinite


@scenario
def nonzero_shrinks_its_output(npu):
    out, dims, rank = npu.empty((3, 1), "i8"), ctypes.POINTER(ctypes.c_int64)(), ctypes.c_uint64()
    npu.launch("Nonzero", npu.tensor([1, 0, 1]), out)
    assert_array_equal(npu.read(out)[:2], [[0], [2]])
    npu.aclGetViewShape(out, ctypes.byref(dims), ctypes.byref(rank))
    assert dims[: rank.value] == [2, 1]


@scenario
def a_bad_index_faults_at_the_next_synchronisation(npu):
    npu.launch("IndexSelect", npu.tensor([1, 2]), 0, npu.tensor([-1], "i8"), npu.empty((1,)))
    with refused(507035, "IndexSelect"):
        npu.aclrtSynchronizeStream(None)
    npu.aclrtSynchronizeStream(None)


@scenario
def executors_and_workspaces_are_checked(npu):
    x, out = npu.tensor([1]), npu.empty((1,))
    _, executor = npu.plan("Exp", x, out)
    npu.aclnnExp(None, 0, executor, None)
    with violates("not a live Executor"):
        npu.aclnnExp(None, 0, executor, None)
    _, executor = npu.plan("Exp", x, out)
    npu.aclSetAclOpExecutorRepeatable(executor)
    npu.aclnnExp(None, 0, executor, None)
    npu.aclnnExp(None, 0, executor, None)
    npu.aclDestroyAclOpExecutor(executor)
    size, executor = npu.plan("Cumsum", x, 0, F32, out)
    with violates("overrun"):
        npu.aclnnCumsum(npu.malloc(size - 1), size, executor, None)
    assert control.counters().live_executors == 0


@scenario
def nothing_outlives_its_release(npu):
    x = npu.tensor([1])
    npu.launch("Exp", x, x)
    npu.aclrtFree(npu.contents[x][0])
    with violates("freed before it ran", 507035):
        npu.aclrtSynchronizeDevice()
    with violates("live allocation", 107000):
        npu.aclrtFree(npu.contents[x][0])
    npu.aclDestroyTensorList(npu.tensors(x))
    with violates("not a live Tensor"):
        npu.aclDestroyTensor(x)


@scenario
def threads_and_devices_are_separate(npu):
    with ThreadPoolExecutor(1) as pool, refused(107002):
        pool.submit(npu.malloc, 4).result()
    stream, x, here = npu.make(npu.aclrtCreateStream), npu.tensor([1]), npu.malloc(4)
    npu.aclrtSetDevice(1)
    with refused(107003):
        npu.aclrtSynchronizeStream(stream)
    with violates("another device"):
        npu.launch("Exp", x, x)
    with refused(507899, "peer access"):
        npu.aclrtMemcpy(npu.malloc(4), 4, here, 4, ON_DEVICE)


@scenario
def failures_can_be_arranged(npu):
    control.set_memory_limit(1024)
    with refused(207001):
        npu.malloc(1024)
    control.inject("aclrtMalloc", 507033, "as asked", nth=2)
    npu.malloc(4)
    with refused(507033, "as asked"):
        npu.malloc(4)
    assert npu.aclGetRecentErrMsg() is None
    control.inject_fault(507015)
    with refused(507015):
        npu.aclrtSynchronizeDevice()


@scenario
def a_forked_child_is_refused(npu):
    if not os.fork():
        with violates("forked", 100001):
            npu.malloc(4)
        os._exit(0)
    assert os.wait()[1] == 0


@scenario
def initialisation_is_counted(npu):
    with refused(100002):
        npu.aclInit(None)
    assert [npu.make(npu.aclFinalizeReference) for _ in range(2)] == [1, 0]
    with violates("after finalisation", 100001):
        npu.malloc(4)


@ends_with(0)
def exit_handlers_and_late_finalisers_may_call():
    class Late:
        def __del__(self):
            self.destroy(None)

    os.environ["ASCEND_RT_VISIBLE_DEVICES"] = "1"
    npu = start()
    assert npu.make(npu.aclrtGetDeviceCount) == 1
    atexit.register(npu.aclFinalize)
    atexit.register(npu.aclrtFree, npu.malloc(4))
    sys.late = Late()
    sys.late.destroy = npu.aclDestroyTensor


@ends_with(70, "1 Tensor, 1 Exp executor, 1 device allocation, 1 stream")
def leaks_fail_the_process():
    npu = start()
    x = npu.tensor([1])
    npu.plan("Exp", x, x)
    npu.make(npu.aclrtCreateStream)
    npu.aclFinalize()


@ends_with(70, "never matched by a finalisation")
def never_finalising_fails_the_process():
    start()


def run_scenarios():
    import_module("simulators.ascend.dispatch")  # once, and not in every child
    endings = {}
    for name, run in SCENARIOS.items():
        with tempfile.TemporaryFile("w+") as errors:
            if not os.fork():
                os.dup2(errors.fileno(), 2)
                return run()
            status = os.waitstatus_to_exitcode(os.wait()[1])
            errors.seek(0)
            endings[name] = status, errors.read()
    print(json.dumps(endings))


def run_python(*arguments, **variables):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def endings():
    search = os.pathsep.join([str(SUPPORT), *sys.path])
    return json.loads(run_python(__file__, PYTHONPATH=search, **environment()))


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(endings, name):
    (status, errors), (expected_status, expected_text) = endings[name], ENDINGS[name]
    assert status == expected_status, errors
    assert expected_text in errors and "Traceback" not in errors


def test_every_operator_has_a_kernel():
    assert KERNELS.keys() == abi.OPERATORS.keys()


def test_the_combined_layout_finds_its_python_half_and_fails_on_request():
    program = """
import ctypes, os
folder = os.environ["ASCEND_HOME_PATH"] + "/lib64/"
runtime, operators = (ctypes.CDLL(folder + name) for name in ("libascendcl.so", "libopapi.so"))
assert hasattr(operators, "aclnnAdd") and hasattr(operators, "aclnnMatmul")
assert not hasattr(operators, "aclInit") and not os.path.exists(folder + "libacl_rt.so")
print(runtime.aclInit(None))
"""
    variables = environment("combined") | {"ASCEND_SIM_FAIL": "aclInit=507008"}
    assert run_python("-c", program, **variables) == "507008\n"


if __name__ == "__main__":
    run_scenarios()
