"""Opening .npz files so that their members are arrayx arrays."""

from __future__ import annotations

import functools
from typing import Any

import numpy
from numpy.lib.npyio import NpzFile

from ..rows import ax


class Archive(NpzFile):
    def __getitem__(self, key: str) -> Any:
        member = super().__getitem__(key)
        return ax.asarray(member) if type(member) is numpy.ndarray else member


@functools.wraps(numpy.load)
def open_arrays(*args: Any, **kwargs: Any) -> Any:
    contents = numpy.load(*args, **kwargs)
    if type(contents) is NpzFile:
        contents.__class__ = Archive
    return contents
