"""Redirecting the processes that multiprocessing and joblib spawn. Forked ones need nothing."""

from __future__ import annotations

import sys
import types
from typing import Any

from arrayx_signatures import lazy
from arrayx_signatures.core import devices, scope

_runpy = lazy.Module("runpy")
_redirection = lazy.Module(__package__)
_scripts = lazy.Module(f"{__package__}.scripts")


class _StartingFolder(str):
    """The folder that a worker is told its parent started in. Unpickling it redirects the worker.

    Both libraries send it before anything of the program's, and offer no other hook so early.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return _start_worker, (
            str(self),
            devices.current_device(),
            scope.redirected,
            scope.compiled,
        )


def mark_starting_folder(process: Any) -> None:
    process.ORIGINAL_DIR = _StartingFolder(process.ORIGINAL_DIR or "")


def stop_preloading_script(forkserver: Any) -> None:
    """The server is not redirected, so each worker must run the script for itself."""
    modules = forkserver._forkserver._preload_modules
    forkserver.set_forkserver_preload([name for name in modules if name != "__main__"])


def _start_worker(folder: str, device: str, redirected: scope.Scope, compiled: scope.Scope) -> str:
    devices.set_process_default(device)
    scope.compiled.add(compiled)
    _redirection.redirect(redirected.packages, redirected.folders, redirected.projects)
    if (spawn := sys.modules.get("multiprocessing.spawn")) and "__main__" in redirected.packages:
        # It runs the parent's script again, and `runpy.run_path` would ask no loader.
        vars(spawn)["runpy"] = types.SimpleNamespace(
            run_module=_runpy.run_module, run_path=_scripts.run_again
        )
    return _StartingFolder(folder)
