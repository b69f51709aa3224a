"""The extension for IPython and Jupyter."""

from __future__ import annotations

from types import CodeType
from typing import Any

from . import MAIN, redirect
from .imports import converting


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext arrayx`: redirect and compile the cells, and the modules in the current folder."""
    run_code = shell.run_code

    def run_converting(code: CodeType, *args: Any, **kwargs: Any) -> Any:
        return run_code(converting(code, {"__name__": "__main__"}), *args, **kwargs)

    if run_code.__name__ != run_converting.__name__:  # `%reload_ext` comes here again
        shell.run_code = run_converting
    redirect(MAIN, folders=["."], jit=True)
