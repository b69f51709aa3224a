"""The registry of backends, and the choice of a device."""

from __future__ import annotations

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy

from ._native import (
    DefaultDevice,
    Op,
    arrays_in,
    chosen_default,
    context_default,
    hooks,
    set_default_of_process,
)
from .backend import Backend, HostBackend, Kernel
from .nested import Arguments, Keywords

CPU = "cpu"

_loaders: dict[str, Callable[[], Backend]] = {}
_backends: dict[str, Backend] = {}
_loading = threading.RLock()

# The names by which release 0.1.0 asked for some kernels.
_RELEASED_NAMES = {
    "where": "choose_by",
    "argmax": "first_max",
    "argmin": "first_min",
    "argsort": "sorting_order",
    "round": "round_to",
    "correlate": "slide",
}


class BackendUnavailableError(RuntimeError):
    """A backend is installed, but its driver, library or hardware is not usable."""


def register_backend(name: str, loader: Callable[[], Backend]) -> None:
    """Offer the devices "name:0" and so on. `loader` runs when one is first asked for."""
    if not name.isidentifier() or name == CPU:
        raise ValueError(f"a backend's name must be one word, and not {CPU!r}; got {name!r}")
    with _loading:
        _loaders[name] = loader
        _backends.pop(name, None)


def register_cpu(backend: HostBackend) -> None:
    _backends[CPU] = hooks.cpu = backend
    hooks.assignment = backend.assignment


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


@functools.cache
def find_kernel(backend: Backend, device: str, name: str, dtype: numpy.dtype[Any]) -> Kernel | None:
    """The backend's kernel for a row, or for a step such as "copy". It is asked only once."""
    name = name.removeprefix("prims.")
    released = name in _RELEASED_NAMES and backend.kernel(device, _RELEASED_NAMES[name], dtype)
    return released or backend.kernel(device, name, dtype)


def synchronize(device: str | None = None) -> None:
    """Wait until a device, by default the current one, has done all the work queued on it."""
    resolved = _named_or_current(device)
    backend_of(resolved).synchronize(resolved)


def memory_stats(device: str | None = None) -> dict[str, int]:
    """How much memory a device's allocator holds, by default the current device's.

    "used_bytes" is what arrays hold, and "cached_bytes" what is kept for later ones. The result is
    empty where the allocator keeps no count, as on the CPU.
    """
    resolved = _named_or_current(device)
    return backend_of(resolved).memory_stats(resolved)


def empty_cache(device: str | None = None) -> None:
    """Give an accelerator's cached memory back, so that other programs and libraries can use it."""
    resolved = _named_or_current(device)
    backend_of(resolved).empty_cache(resolved)


def _named_or_current(device: str | None) -> str:
    return current_device() if device is None else resolve_device(device)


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
    chosen = chosen_default()
    return CPU if chosen is None else resolve_device(chosen.name)


def _choice(device: str) -> DefaultDevice | None:
    return None if device == CPU else DefaultDevice(device)


@contextlib.contextmanager
def default_device(device: str) -> Iterator[None]:
    """Create arrays on `device` inside a `with` block, in this thread or task."""
    token = context_default.set(_choice(resolve_device(device)))
    try:
        yield
    finally:
        context_default.reset(token)


def set_process_default(device: str) -> None:
    """Set the default of every thread. The name is checked when it is first used."""
    set_default_of_process(_choice(device))


def common_device(op: Op[..., Any], args: Arguments, kwargs: Keywords) -> str:
    """The one device of a call's arrays, or the default if it has none."""
    found = {array.device for array in arrays_in((*args, *kwargs.values()))}
    if len(found) > 1:
        name = "an assignment" if op.row.writes and not op.row.public else op.row.name
        raise ValueError(
            f"{name} got arrays on different devices ({', '.join(sorted(found))}); "
            "move them to one with to_device"
        )
    return found.pop() if found else current_device()


set_process_default(os.environ.get("ARRAYX_DEVICE") or CPU)
