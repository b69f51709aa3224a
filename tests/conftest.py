import hypothesis
import pytest

from arrayx_backends import cpu
from arrayx_signatures.core import devices
from pretend_device import PretendBackend

QUIET = {"deadline": None, "database": None, "suppress_health_check": list(hypothesis.HealthCheck)}
hypothesis.settings.register_profile("quick", max_examples=300, derandomize=True, **QUIET)
hypothesis.settings.register_profile("thorough", max_examples=3000, derandomize=True, **QUIET)
hypothesis.settings.load_profile("quick")

devices.register_backend("pretend", PretendBackend)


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
