"""Random draws that a tape can repeat, so that it need not keep them."""

from __future__ import annotations

import copy
import threading
from typing import Any

import numpy

from arrayx_signatures.core._native import Op, is_arrayx, values_of, wrap

_twins = threading.local()  # a generator of each kind, as making one takes longer than a small draw


class Redraw:
    """Draws from a copy of the generator as it was, so the user's stream goes on undisturbed."""

    def __init__(self, source: Any, name: str) -> None:
        self._source, self._name = source, name
        is_legacy = type(source) is numpy.random.RandomState
        self._state = source.get_state(legacy=False) if is_legacy else source.bit_generator.state
        self._sample = b""

    def expect(self, result: Any) -> int:
        """Note what the draw gave, and return about how many bytes are kept in its place."""
        self._sample = _sample_of(values_of(result))
        return 4000 if "key" in self._state["state"] else 1500

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        kind = f"{type(self._source).__name__} {self._state['bit_generator']}"
        if (twin := vars(_twins).get(kind)) is None:
            twin = vars(_twins)[kind] = copy.deepcopy(self._source)
        if type(twin) is numpy.random.RandomState:
            twin.set_state(self._state)
        else:
            twin.bit_generator.state = self._state
        bare = [values_of(arg) if is_arrayx(arg) else arg for arg in args]
        result = getattr(twin, self._name)(*bare, **kwargs)
        if _sample_of(result) != self._sample:
            raise RuntimeError(
                f"memory_limit cannot repeat a draw of {self._name}, as another thread drew from "
                "the same generator meanwhile; give each thread its own"
            )
        return wrap(result)


def redraw_for(op: Op[..., Any], args: tuple[Any, ...]) -> Redraw | None:
    """Called before the draw. None if it does not come from one of NumPy's generators."""
    if op.receiver is None:
        source = getattr(op.reference, "__self__", None)
    else:
        source = getattr(args[0], op.receiver, args[0]) if args else None
    is_numpys = type(source) in (numpy.random.Generator, numpy.random.RandomState)
    return Redraw(source, op.__name__) if is_numpys else None


def _sample_of(values: Any) -> bytes:
    return bytes(values.flat[:64].tobytes())
