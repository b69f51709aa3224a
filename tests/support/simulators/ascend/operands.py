"""Turns an operator's C arguments into a kernel's, checking them against `operators.txt`."""

from functools import cache

import numpy as np

from .descriptors import KINDS, Tensor, TensorList, find_descriptor
from .dtypes import BY_NAME, U16, U32, U64
from .status import NULL_ARGUMENT, Refusal, Violation

DESCRIPTOR_KINDS = {f"acl{kind.__name__}*": kind for kind in KINDS}


@cache
def _accepted_dtypes(names):
    return frozenset(BY_NAME[name] for name in names)


class Operands:
    def __init__(self, parameters, arguments):
        self.pointers = []  # of every descriptor used
        self.blocks = []
        self.inputs = []  # (block, view)
        self.outputs = []  # (block, view, descriptor)
        self.has_strided_tensor = False
        self.values = []
        for parameter, argument in zip(parameters, arguments, strict=True):
            try:
                self.values.append(self._read(parameter, argument))
            except Refusal as refusal:
                raise type(refusal)(f"{parameter.name}: {refusal}", refusal.status) from None

    def _read(self, parameter, argument):
        kind = DESCRIPTOR_KINDS.get(parameter.c_type)
        if kind is None:
            return argument
        if not argument and "optional" in parameter.flags:
            return None
        descriptor = self._find(argument, kind)
        if kind is Tensor:
            return self._view(parameter, descriptor)
        if kind is TensorList:
            return [self._view(parameter, self._find(each, Tensor)) for each in descriptor.value]
        return descriptor.value

    def _find(self, pointer, kind):
        if not pointer:
            raise Refusal("NULL is not allowed", NULL_ARGUMENT)
        self.pointers.append(pointer)
        return find_descriptor(pointer, kind)

    def _view(self, parameter, tensor):
        lowest, highest = parameter.ranks
        if not lowest <= len(tensor.shape) <= highest:
            raise Refusal(f"rank {len(tensor.shape)} is outside {lowest} to {highest}")
        block, view = tensor.resolve()
        is_placeholder = block is None and "list" in parameter.flags
        if view.dtype not in _accepted_dtypes(parameter.dtypes) and not is_placeholder:
            raise Refusal(f"{view.dtype} is not among {' '.join(parameter.dtypes)}")
        if block:
            self.blocks.append(block)
        elif "nonempty" in parameter.flags:
            raise Refusal("an empty tensor is not supported")
        if not view.flags.c_contiguous:
            self.has_strided_tensor = True
            if "contiguous" in parameter.flags:
                raise Violation("the tensor must be contiguous")
            if parameter.is_written and view.dtype in (U16, U32, U64):
                # The AI Core takes only some patterns of strides, and leaves the rest to it.
                raise Refusal(f"the AI CPU cannot write a strided {view.dtype} tensor")
            if parameter.is_written and _has_broadcast_axis(view):
                raise Violation("an output cannot be a broadcast view")
        if parameter.is_written:
            self.outputs.append((block, view, tensor))
        else:
            self.inputs.append((block, view))
        return view

    def check_overlap(self, may_work_in_place):
        """Cores work on separate pieces at once, so what they write must not be read elsewhere."""
        for block, output, _ in self.outputs:
            for other_block, other in self.inputs:
                if other_block is not block or not np.shares_memory(output, other):
                    continue
                if not (may_work_in_place and _is_same_view(output, other)):
                    raise Violation("an output overlaps an input")


def _has_broadcast_axis(view):
    return any(n > 1 and not stride for n, stride in zip(view.shape, view.strides, strict=True))


def _is_same_view(one, other):
    def placement(view):
        squeezed = view.squeeze()
        return view.ctypes.data, view.itemsize, squeezed.shape, squeezed.strides

    return placement(one) == placement(other)
