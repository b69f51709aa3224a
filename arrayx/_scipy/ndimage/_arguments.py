"""What all of ndimage's functions do with their input, their output and their axes."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy

import arrayx as ax
from arrayx_grad.scipy_rules.constants import plain

from ..twins import F, NoRule, twin

_INTEGERS = "An integer result is refused. For an integer image, pass `output=numpy.float64`."


def image_twin(name: str, dtype: Any = None) -> Callable[[F], F]:
    """Declare a twin that computes in double precision, as SciPy does, and takes `output`."""

    def declare(function: F) -> F:
        def call(input: Any, output: Any = None, **options: Any) -> Any:
            input = ax.asarray(input)
            is_array = isinstance(output, ax.ndarray | numpy.ndarray)
            wanted = (dtype or input.dtype) if output is None else output
            wanted = wanted.dtype if is_array else numpy.dtype(wanted)
            if wanted.kind not in "fc":
                raise NoRule(f"a result of dtype {wanted} (pass output=numpy.float64)")
            result = function(ax.asarray(input, ax.result_type(input, numpy.float64)), **options)
            if not is_array:
                least = numpy.complex64 if result.dtype.kind == "c" else wanted
                return result.astype(numpy.promote_types(wanted, least))
            if output.shape != result.shape or not ax.can_cast(result.dtype, wanted, "same_kind"):
                raise RuntimeError(f"output cannot hold {result.dtype} of shape {result.shape}")
            output[...] = result
            return output

        first, *others = inspect.signature(function).parameters.values()
        output = inspect.Parameter("output", first.kind, default=None)
        parameters = sorted([output, *others], key=lambda p: (p.kind, p.default is not p.empty))
        functools.update_wrapper(call, function)
        vars(call)["__signature__"] = inspect.Signature([first, *parameters])
        twin(f"ndimage.{name}", limits=_INTEGERS)(call)
        return function

    return declare


def chosen(axes: Any, x: Any) -> tuple[int, ...]:
    axes = range(x.ndim) if axes is None else numpy.ravel(plain(axes)).tolist()
    return numpy.lib.array_utils.normalize_axis_tuple(axes, x.ndim)


def per_axis(axes: Any, *options: Any) -> list[tuple[Any, ...]]:
    """Each axis with its value of each option, which may be one value or a sequence."""
    columns = [
        list(each) if numpy.iterable(each) and not isinstance(each, str) else [each] * len(axes)
        for each in options
    ]
    if any(len(column) != len(axes) for column in columns):
        raise RuntimeError(f"a sequence must have one item for each of {len(axes)} axes")
    return list(zip(axes, *columns, strict=True))
