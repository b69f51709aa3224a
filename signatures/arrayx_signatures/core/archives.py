"""Opening .npz files so that their members are arrayx arrays."""

from __future__ import annotations

import functools
from typing import Any

import numpy
from numpy.lib.npyio import NpzFile

from ._native import wrap


class Archive(NpzFile):
    def __getitem__(self, key: str) -> Any:
        return wrap(super().__getitem__(key))


@functools.wraps(numpy.load)
def open_arrays(*args: Any, **kwargs: Any) -> Any:
    contents = numpy.load(*args, **kwargs)
    if type(contents) is NpzFile:
        contents.__class__ = Archive
    return contents
