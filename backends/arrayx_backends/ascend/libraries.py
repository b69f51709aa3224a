"""Finding and loading CANN, and turning its status codes into exceptions."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path
from typing import Any

from .abi import CONSTANTS, PROTOTYPES

HOME_VARIABLES = ("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME")
DEFAULT_HOMES = ("/usr/local/Ascend/cann", "/usr/local/Ascend/ascend-toolkit/latest")
RUNTIMES = ("libacl_rt.so", "libascendcl.so")
# In the order of their dependencies. The combined library must not be loaded beside the others.
SPLIT_OPERATORS = ("libopapi_math.so", "libopapi_nn.so", "libopapi_transformer.so")
COMBINED_OPERATORS = "libopapi.so"

_NO_KERNELS = "is the kernel package for this chip installed?"
_HINTS = {
    CONSTANTS["ACLNN_ERR_INNER_OPP_PATH_NOT_FOUND"]: "source the toolkit's set_env.sh",
    CONSTANTS["ACLNN_ERR_INNER_FIND_KERNEL_ERROR"]: _NO_KERNELS,
    CONSTANTS["ACLNN_ERR_INNER_OPP_KERNEL_PKG_NOT_FOUND"]: _NO_KERNELS,
    **{
        status: "work queued earlier failed, and results since the last wait may be wrong"
        for name, status in CONSTANTS.items()
        if name.endswith(("_TIMEOUT", "_EXCEPTION"))
    },
}


class AscendError(RuntimeError):
    """A call of CANN failed. `status` is its code, or None if it returned a null pointer."""

    status: int | None = None


class MissingFunctionError(AscendError):
    """This release of CANN, or this set of its packages, lacks a function."""


def _library_folder() -> Path:
    named = [os.environ[name] for name in HOME_VARIABLES if os.environ.get(name)]
    folders = [Path(home, "lib64") for home in named or DEFAULT_HOMES]
    for folder in folders:
        if any((folder / name).exists() for name in RUNTIMES):
            return folder
    searched = " or ".join(map(str, dict.fromkeys(folders)))
    raise FileNotFoundError(
        f"CANN's {' or '.join(RUNTIMES)} is not in {searched}; "
        "source the toolkit's set_env.sh, which sets ASCEND_HOME_PATH"
    )


class Libraries:
    """CANN's functions, each with its exact prototype."""

    def __init__(self) -> None:
        folder = _library_folder()
        runtime = next(name for name in RUNTIMES if (folder / name).exists())
        split = [name for name in SPLIT_OPERATORS if (folder / name).exists()]
        self._loaded = [
            ctypes.CDLL(str(folder / name), ctypes.RTLD_GLOBAL)
            for name in (runtime, "libnnopbase.so", *(split or [COMBINED_OPERATORS]))
        ]
        self._bound: dict[str, Any] = {}

    def find(self, name: str) -> Any:
        """The function, or None if this release of CANN lacks it."""
        if name not in self._bound:
            offered = (library[name] for library in self._loaded if hasattr(library, name))
            if (function := next(offered, None)) is not None:
                PROTOTYPES[name].apply_to(function)
            self._bound[name] = function
        return self._bound[name]

    def _require(self, name: str) -> Any:
        if (function := self.find(name)) is None:
            raise MissingFunctionError(f"this installation of CANN has no {name}")
        return function

    def call_unchecked(self, name: str, *arguments: Any) -> Any:
        return (self._bound.get(name) or self._require(name))(*arguments)

    def call(self, name: str, *arguments: Any) -> None:
        """Call a function that returns a status, which is zero for success."""
        if status := (self._bound.get(name) or self._require(name))(*arguments):
            raise self.error(name, status)

    def create(self, name: str, *arguments: Any) -> int:
        """Call a function that returns a pointer."""
        if not (pointer := (self._bound.get(name) or self._require(name))(*arguments)):
            raise self.error(name, None)
        return pointer  # type: ignore[no-any-return]

    def take_message(self) -> str:
        """This thread's last message from CANN, which forgets it."""
        return (self.call_unchecked("aclGetRecentErrMsg") or b"").decode(errors="replace").strip()

    def error(self, name: str, status: int | None) -> Exception:
        outcome = "returned a null pointer" if status is None else f"failed with status {status}"
        parts = (f"{name} {outcome}", self.take_message(), _HINTS.get(status or 0))
        message = ": ".join(filter(None, parts))
        if status == CONSTANTS["ACL_ERROR_RT_MEMORY_ALLOCATION"]:
            return MemoryError(message)
        error = AscendError(message)
        error.status = status
        return error
