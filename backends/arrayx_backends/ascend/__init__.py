"""Huawei's Ascend NPUs, through ctypes on AscendCL and the aclnn operators."""

from __future__ import annotations

import functools

from arrayx_signatures.core.backend import Backend

from .backend import AscendBackend
from .libraries import Libraries
from .runtime import Runtime


@functools.cache  # CANN can be initialised only once in a process
def load() -> Backend:
    return AscendBackend(Runtime(Libraries()))
