"""Joins the packages together. The core imports none of them, so it is told of them here."""

from __future__ import annotations

import functools

from arrayx_backends import cpu
from arrayx_signatures import lazy, numba_hooks
from arrayx_signatures.core import devices
from arrayx_signatures.core._native import hooks, registered_ops
from arrayx_signatures.core.backend import Backend
from arrayx_signatures.core.rewriting import _detours, routes

from . import _launcher, _standard
from ._namespaces import manifest, mirror

_formulas = lazy.Module("arrayx._jit.formulas")
_numba = lazy.Module("arrayx._numba")


def _load_backend(path: str) -> Backend:
    backend: Backend = lazy.load(path)()
    return backend


def start() -> None:
    _launcher.report_early_failures()
    devices.register_cpu(cpu.load())
    for name, path in manifest.BACKENDS.items():
        devices.register_backend(name, functools.partial(_load_backend, path))
    registered_ops().sources.update(manifest.ROWS)
    routes.by_name.sources.update(manifest.ROUTES)
    routes.sparse_writes = lazy.Module("arrayx._scipy.sparse.writes")
    _detours.use_loop_compiler(lazy.Module("arrayx._jit.loops._runtime"))
    hooks.array_namespace = _standard.array_namespace
    hooks.transforms = lazy.Module("arrayx_grad")
    hooks.fuse = lambda *call: _formulas.fuse(*call)
    numba_hooks.translate = lambda value: _numba.numpys(value)
    mirror.install_finder()
