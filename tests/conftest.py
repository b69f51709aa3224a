from unittest import mock

import hypothesis
import pytest

from arrayx_backends import cpu
from arrayx_backends.cpu import fused
from arrayx_signatures.core import devices
from meters import meter_for
from pretend_device import PretendBackend

KINDS = ("cuda", "ascend", "torch")
QUIET = {"deadline": None, "database": None, "suppress_health_check": list(hypothesis.HealthCheck)}
for profile, examples in {"sample": 36, "quick": 300, "thorough": 3000}.items():
    hypothesis.settings.register_profile(profile, max_examples=examples, derandomize=True, **QUIET)
hypothesis.settings.load_profile("quick")

devices.register_backend("pretend", PretendBackend)


def pytest_addoption(parser):
    parser.addoption(
        "--device",
        help="run only the tests for this device, and the portable ones with it as the default",
    )
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked slow")


def pytest_collection_modifyitems(config, items):
    device = config.getoption("--device")
    if device is None and not config.getoption("--slow"):
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
    if device is not None:
        kind = devices.resolve_device(device).partition(":")[0]
        marks = {item: {mark.name for mark in item.iter_markers()} for item in items}
        items[:] = [
            item
            for item in items
            if kind in marks[item] or marks[item] & {"portable", "cpu_only"} == {"portable"}
        ]


def pytest_runtest_setup(item):
    for kind in KINDS:
        if item.get_closest_marker(kind):
            try:
                devices.resolve_device(kind)
            except devices.BackendUnavailableError as error:
                pytest.skip(str(error))


@pytest.fixture(autouse=True)
def chosen_device(request, monkeypatch):
    """Makes the device of `--device` the default in a portable test."""
    device = request.config.getoption("--device")
    if device is None or not request.node.get_closest_marker("portable"):
        yield "cpu"
        return
    monkeypatch.setenv("ARRAYX_FALLBACK", "allow")
    devices.set_process_default(device)
    yield devices.current_device()
    devices.set_process_default("cpu")


@pytest.fixture(params=[pytest.param(kind, marks=getattr(pytest.mark, kind)) for kind in KINDS])
def device(request):
    """The first device of each backend that is available."""
    return devices.resolve_device(request.param)


@pytest.fixture
def meter(device):
    return meter_for(device) or pytest.skip("only a simulator counts launches and memory")


@pytest.fixture
def threads():
    """Sets the thread count for one test."""
    before = cpu.thread_count()
    yield cpu.set_thread_count
    cpu.set_thread_count(before)


@pytest.fixture
def no_fallback(monkeypatch):
    monkeypatch.setenv("ARRAYX_FALLBACK", "error")


@pytest.fixture
def quiet_fallback(monkeypatch):
    monkeypatch.setenv("ARRAYX_FALLBACK", "allow")


@pytest.fixture(autouse=True, scope="session")
def private_kernel_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARRAYX_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(params=["auto", "interpret", "compile"])
def tier(request, monkeypatch):
    monkeypatch.setenv("ARRAYX_JIT", request.param)
    return request.param


@pytest.fixture
def compiling(monkeypatch):
    monkeypatch.setenv("ARRAYX_JIT", "compile")


@pytest.fixture
def launches(monkeypatch):
    """Counts the compiled kernels that the CPU runs. The eager loops give the same results."""
    counted = mock.Mock(side_effect=fused.run_machine_code)
    monkeypatch.setattr(fused, "run_machine_code", counted)
    return counted
