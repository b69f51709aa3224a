"""Starting, failing, forking and exiting, each in a process of its own with simulated devices."""

import sys

import pytest

from checks import run_simulated

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the simulators are for Linux")


@pytest.mark.parametrize(
    ("kind", "variables", "cause"),
    [
        ("cuda", {"CUPY_SIM_NO_DRIVER": "1"}, "driver"),
        ("cuda", {"CUDA_VISIBLE_DEVICES": ""}, "device"),
        ("ascend", {"ASCEND_HOME_PATH": "/nowhere", "ASCEND_TOOLKIT_HOME": ""}, "set_env.sh"),
        ("ascend", {"ASCEND_SIM_FAIL": "aclrtGetDeviceCount=507899"}, "status 507899"),
    ],
)
@pytest.mark.slow
def test_a_missing_driver_spoils_nothing_else(kind, variables, cause):
    code = f"""
        with pytest.raises(ax.BackendUnavailableError, match="{kind} backend.*{cause}"):
            ax.ones(2, device="{kind}")
        print(ax.ones(2).sum(), [name for name in ax.devices() if "{kind}" in name])
    """
    assert run_simulated(kind, code, variables) == "2.0 []"


def test_the_cpu_loads_no_backend():
    code = """
        import sys
        ax.grad(ax.sum)(ax.ones(2))
        print([name for name in sys.modules if any(x in name for x in ("cupy", "ascend", "torch"))])
    """
    assert run_simulated("cuda", code) == "[]"


@pytest.mark.parametrize("layout", ["split", "combined"])
def test_ascend_exits_in_order_with_arrays_alive_and_work_queued(layout):
    """The simulator fails a process that leaks, or does not finalise."""
    code = """
        kept = [ax.ones(3, device=device) * 2 for device in ("ascend:0", "ascend:1")]
        print(kept[0].tolist())
    """
    assert run_simulated("ascend", code, layout=layout) == "[2.0, 2.0, 2.0]"


def test_ascend_after_a_fork():
    code = """
        import os, sys

        def in_a_child(action):
            if os.fork() == 0:
                try:
                    print(action())
                except RuntimeError as error:
                    print(error)
                sys.exit()
            assert os.wait()[1] == 0

        assert "ascend:1" in ax.devices()
        in_a_child(lambda: ax.ones(2, device="ascend").sum())
        x = ax.ones(3, device="ascend")
        in_a_child(lambda: x + 1)
        print(x.sum())
    """
    before, after, parent = run_simulated("ascend", code).splitlines()
    assert (before, parent) == ("2.0", "3.0") and "forked" in after and "spawn" in after


def test_ascend_statuses_become_exceptions_and_leak_nothing():
    code = """
        from simulators.ascend import control

        x = ax.ones(3, "f", device="ascend")
        for function in (
            "aclCreateTensor aclCreateScalar aclnnAddGetWorkspaceSize aclnnAdd aclrtMemcpy "
            "aclrtSetCurrentContext aclrtSynchronizeStream"
        ).split():
            control.inject(function, 507011, "the chip is on fire")
            with pytest.raises(RuntimeError, match=f"{function} .*the chip is on fire"):
                (x + x).tolist()
            assert (x + x).tolist() == [2, 2, 2]
        control.inject_fault()
        with pytest.raises(RuntimeError, match="injected kernel fault"):
            ax.synchronize("ascend")
        print(control.counters().live_descriptors, control.counters().live_executors)
    """
    assert run_simulated("ascend", code) == "0 0"


def test_ascend_can_start_after_a_failed_start():
    code = """
        from simulators.ascend import control

        ax.devices()
        for function in ("aclInit", "aclrtSetDevice", "aclrtCreateStream"):
            control.inject(function, 507033)
            with pytest.raises(RuntimeError, match=f"{function} failed with status 507033"):
                ax.ones(1, device="ascend")
        print(ax.ones(1, device="ascend").tolist())
    """
    assert run_simulated("ascend", code) == "[1.0]"


@pytest.mark.ascend
@pytest.mark.slow
def test_ascend_starts_without_changing_another_librarys_settings():
    code = """
        import atexit
        from simulators.ascend.raw_client import Client

        other = Client()
        other.aclInit(None)
        atexit.register(other.aclFinalize)
        for device in (1, 0):
            other.aclrtSetDevice(device)
            other.aclrtSetDeviceSatMode(0)
        report = lambda: print(other.make(other.aclrtGetDevice), end=" ")
        atexit.register(report)
        print(ax.exp(ax.full(1, 1e3, "f", device="ascend:1")).item(), end=" ")
        report()
        other.aclrtSetDevice(1)
        print(other.make(other.aclrtGetDeviceSatMode), end=" ")
        other.aclrtSetDevice(0)
    """
    assert run_simulated("ascend", code).split() == ["inf", "0", "0", "0"]
