"""The registry of backends, and the choice of a device."""

from __future__ import annotations

import contextlib
import contextvars
import os
import threading
from collections.abc import Callable, Iterator

from . import _native
from .backend import Backend

CPU = "cpu"

_loaders: dict[str, Callable[[], Backend]] = {}
_backends: dict[str, Backend] = {}
_loading = threading.RLock()

_process_default = CPU
_default: contextvars.ContextVar[str] = contextvars.ContextVar("default_device")


class BackendUnavailableError(RuntimeError):
    """A backend is installed, but its driver, library or hardware is not usable."""


def register_backend(name: str, loader: Callable[[], Backend]) -> None:
    """Offer the devices "name:0" and so on. `loader` runs when one is first asked for."""
    if not name.isidentifier() or name == CPU:
        raise ValueError(f"a backend's name must be one word, and not {CPU!r}; got {name!r}")
    with _loading:
        _loaders[name] = loader
        _backends.pop(name, None)


def backend_names() -> list[str]:
    """Every backend besides the CPU, including those that other packages provide."""
    from importlib.metadata import entry_points  # slow, so only when it is needed

    for entry in entry_points(group="arrayx.backends"):
        _loaders.setdefault(entry.name, lambda entry=entry: entry.load()())  # type: ignore[misc]
    return list(_loaders)


def load_backend(name: str) -> Backend:
    with _loading:
        if name not in _backends:
            try:
                _backends[name] = _loaders[name]()
            except Exception as error:
                raise BackendUnavailableError(
                    f"the {name} backend is unavailable: {error}"
                ) from error
        return _backends[name]


def backend_of(device: str) -> Backend:
    name = device.partition(":")[0]
    return _backends.get(name) or load_backend(name)


def synchronize(device: str | None = None) -> None:
    """Wait until a device, by default the current one, has done all the work queued on it."""
    resolved = current_device() if device is None else resolve_device(device)
    if resolved != CPU:
        backend_of(resolved).synchronize(resolved)


def devices() -> list[str]:
    """The names of all usable devices."""
    found = [CPU]
    for name in backend_names():
        with contextlib.suppress(BackendUnavailableError):
            found += load_backend(name).devices()
    return found


def resolve_device(device: object) -> str:
    """The full name of a device; a backend's name alone means its first."""
    if isinstance(device, str):
        if device == CPU:
            return CPU
        name = device.partition(":")[0]
        if name in _loaders or name in backend_names():
            offered = backend_of(name).devices()
            for known in offered:
                if device in (known, name):
                    return known
            raise ValueError(f"there is no device {device}; {name} has {list(offered)}")
    allowed = " or ".join(f'"{known}"' for known in devices())
    raise ValueError(f"Device not understood. Only {allowed} is allowed, but received: {device}")


def current_device() -> str:
    """Where new arrays go when no device is named."""
    return resolve_device(_default.get(_process_default))


@contextlib.contextmanager
def default_device(device: str) -> Iterator[None]:
    """Create arrays on `device` inside a `with` block, in this thread or task."""
    resolved = resolve_device(device)
    token = _default.set(resolved)
    _native.count_default_device_users(resolved != CPU)
    try:
        yield
    finally:
        _native.count_default_device_users(-(resolved != CPU))
        _default.reset(token)


def set_process_default(device: str) -> None:
    """Set the default of every thread. The name is checked when it is first used."""
    global _process_default
    _native.count_default_device_users((device != CPU) - (_process_default != CPU))
    _process_default = device


set_process_default(os.environ.get("ARRAYX_DEVICE") or CPU)
