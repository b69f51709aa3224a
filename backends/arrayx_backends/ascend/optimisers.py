"""The operators that update parameters, and that join many small arrays to update them at once."""

from __future__ import annotations

from typing import Any

import numpy

from .kernels import FLOAT, NARROW, SINGLE, bind, constant
from .moves import assign
from .operators import Operator, Tensor

LATE_STEP = numpy.float32(2**40)
"""A step number at which the operator's own bias corrections are exactly 1."""
BETA_ERROR = 2e-5
"""How far rounding a beta to float32 may move `1 - beta`, in proportion. It allows 0.999."""
MAX_FLOAT64_PARTS = 32


def _adamw(
    op: Operator,
    *operands: Any,
    step: float,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    weight_decay: float,
    maximize: bool,
) -> Any:
    # The operator takes a vector or more, and works in place. It widens halves itself.
    *inputs, outs = operands
    param, grad, *slots = (x if x.shape else _as_vector(x) for x in inputs)
    outs = [x if x.shape else _as_vector(x) for x in outs]
    betas = {beta: float(numpy.float32(beta)) for beta in (beta1, beta2)}
    is_blunt = any(abs(rounded - beta) > BETA_ERROR * (1 - beta) for beta, rounded in betas.items())
    if is_blunt or any(slot.dtype != numpy.float32 for slot in slots):
        return NotImplemented
    for out, old in zip(outs, (param, *slots), strict=True):
        assign(out, old)
    # Its own corrections lose digits, and would need a new tensor at each step. These go into
    # the other numbers. They are for the betas as it rounds them, which cancels that error.
    first, root = 1 - betas[beta1] ** step, (1 - betas[beta2] ** step) ** 0.5
    numbers = lr * root / first, beta1, beta2, weight_decay * first / root, eps * root
    late, amsgrad = _as_vector(constant(LATE_STEP, grad)), len(slots) == 3
    op(*outs, *[None] * (not amsgrad), grad, late, *numbers, amsgrad, maximize)
    return None


def _as_vector(element: Tensor) -> Tensor:
    return element._replace(shape=(1,), strides=(1,))


def _join(op: Operator, *tensors: Tensor) -> None:
    op(tensors[:-1], 0, tensors[-1])


def _split(op: Operator, vector: Tensor, outs: tuple[Tensor, ...]) -> Any:
    if vector.dtype == numpy.float64 and len(outs) > MAX_FLOAT64_PARTS:
        return NotImplemented
    return op(vector, [out.shape[0] for out in outs], 0, outs)


def _add(op: Operator, *tensors: Tensor, factor: float) -> None:
    op(*tensors[:-1], numpy.float32(factor), tensors[-1])


def _add_square(op: Operator, x: Tensor, y: Tensor, out: Tensor, factor: float) -> None:
    _add(op, x, y, y, out, factor=factor)


bind("optim.adamw", "ApplyAdamWV2", "tensor " * 6 + "float " * 5 + "bool bool", NARROW, _adamw)
bind("optim.join", "Cat", "tensors int64_t tensor", FLOAT, _join)
bind("optim.split", "SplitWithSize", "tensor ints int64_t tensors", FLOAT, _split)
bind("optim.add_scaled", "Add", "tensor tensor scalar tensor", SINGLE, _add)
bind("optim.add_square", "Addcmul", "tensor tensor tensor scalar tensor", SINGLE, _add_square)
bind("optim.add_quotient", "Addcdiv", "tensor tensor tensor scalar tensor", SINGLE, _add)
