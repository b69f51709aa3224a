"""Steps of optimisers on some keys of an embedding table, which also keeps their state."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy

from ...core.devices import CPU, default_device
from ...core.hints import Array
from ...core.rows import ax
from ..helpers import constant
from ._adam import Adam
from ._arrays import Floats, Reals
from ._keyed_rows import Column, KeyedRows, Step, TableHandle, host_keys, host_rows
from ._options import Ints, Length, OneOf, Within, real
from ._rows import operator

Keys = Annotated[Any, host_keys]
One = Annotated[Ints, Length(1), lambda name, items: items[0]]
"""These options are tuples with an item for each table, and a handle is of one table."""
Switch = Annotated[One, OneOf((0, 1))]
Hint = Annotated[int, Within(1)]


def _frozen(
    mask_zero: int, padding: int, updates_padding: int, completion: int, updates_completion: int
) -> list[int]:
    """The keys that are not to be updated."""
    pairs = (0, not mask_zero), (padding, updates_padding), (completion, updates_completion)
    return [key for key, is_updated in pairs if not is_updated]


def _update(
    table: KeyedRows,
    grad: Any,
    keys: Column,
    step: int,
    embedding_dim: int,
    frozen: list[int],
    rule: Callable[..., Sequence[Any]],
    slots: str,
) -> Array:
    """`rule` gives the new embeddings and slots, from the embeddings, gradients and slots."""
    if embedding_dim != table.width:
        raise ValueError(f"embedding_dim must be the table's, {table.width}, not {embedding_dim}")
    shape = *keys.shape, table.width
    if grad.shape not in (shape, (keys.size, table.width), (math.prod(shape),)):
        raise ValueError(f"grad must have a row for each of keys, {shape}, not shape {grad.shape}")
    gradients = host_rows("grad", grad.reshape(shape), *shape)
    is_updated = ~numpy.isin(keys.ravel(), frozen)
    distinct, places = numpy.unique(keys.ravel()[is_updated], return_inverse=True)
    totals = numpy.zeros((len(distinct), table.width), numpy.float32)
    numpy.add.at(totals, places, gradients[is_updated])
    with table.lock, default_device(CPU):
        offsets = table.find(distinct)
        state = [table.read(offsets, slot) for slot in slots.split()]
        new = map(constant, rule(table.embeddings(offsets), totals, *state))
        table.write(distinct, dict(zip(["values", *slots.split()], new, strict=True)), step)
    return ax.array(table.handle, numpy.int32)


@operator("optim.sgd")
def EmbeddingApplySgd(
    var_handle: TableHandle,
    lr: float,
    grad: Floats,
    keys: Keys,
    global_step: Step,
    embedding_dim: One,
    mask_zero: Switch = (0,),
    padding_key: One = (0,),
    padding_key_mask: Switch = (1,),
    completion_key: One = (0,),
    completion_key_mask: Switch = (1,),
    _embedding_dim: Hint = 1,
    _max_key_num: Hint = 1,
) -> Array:
    """Subtract `lr * grad` from the embeddings of `keys`. It gives the handle, as an int32.

    `var_handle` is an `EmbeddingTable`'s handle, and `grad` has a row for each key, or is flat.
    A `mask_zero` of 1 leaves key 0 alone. A `padding_key_mask` or `completion_key_mask` of 0
    leaves that key alone. The last two parameters size MindSpore's buffers, and change nothing.

    Inferred: the gradients of a repeated key are added up, a new key starts from the table's
    initializer, and `global_step` is recorded for `EmbeddingTableEvict`.
    """

    def rule(var: Column, g: Column) -> list[Column]:
        return [var - lr * g]

    frozen = _frozen(mask_zero, padding_key, padding_key_mask, completion_key, completion_key_mask)
    return _update(var_handle, grad, keys, global_step, embedding_dim, frozen, rule, "")


@operator("optim.adagrad")
def EmbeddingApplyAdaGrad(
    var_handle: TableHandle,
    lr: float,
    grad: Floats,
    keys: Keys,
    global_step: Step,
    embedding_dim: One,
    mask_zero: Switch = (0,),
    padding_key: One = (0,),
    padding_key_mask: Switch = (1,),
    completion_key: One = (0,),
    completion_key_mask: Switch = (1,),
    _embedding_dim: Hint = 1,
    _max_key_num: Hint = 1,
) -> Array:
    """`EmbeddingApplySgd`, with the gradient divided by the root of the sum of its squares so far.

    Inferred: the formula is that of `ApplyAdagrad`, and the sum of squared gradients starts at the
    table's `initial_accumulator_value`.
    """

    def rule(var: Column, g: Column, squares: Column) -> list[Column]:
        squares = squares + g * g
        root = numpy.sqrt(var_handle.initial_accumulator + squares)
        return [var - lr * g / numpy.where(root == 0, 1, root), squares]

    frozen = _frozen(mask_zero, padding_key, padding_key_mask, completion_key, completion_key_mask)
    return _update(var_handle, grad, keys, global_step, embedding_dim, frozen, rule, "adagrad_sum")


@operator("optim.rmsprop")
def EmbeddingApplyRmsprop(
    var_handle: TableHandle,
    lr: float,
    rho: float,
    momentum: float,
    epsilon: float,
    grad: Floats,
    keys: Keys,
    global_step: Step,
    embedding_dim: One,
    mask_zero: Switch = (0,),
    padding_key: One = (0,),
    padding_key_mask: Switch = (1,),
    completion_key: One = (0,),
    completion_key_mask: Switch = (1,),
    _embedding_dim: Hint = 1,
    _max_key_num: Hint = 1,
) -> Array:
    """`EmbeddingApplySgd`, with a step of RMSProp.

    Inferred: the formula is that of `ApplyRMSProp`, which has `epsilon` under the root and `lr`
    inside the momentum. The state starts at 0.
    """

    def rule(var: Column, g: Column, square: Column, velocity: Column) -> list[Column]:
        square = rho * square + (1 - rho) * g * g
        velocity = momentum * velocity + lr * g / numpy.sqrt(square + epsilon)
        return [var - velocity, square, velocity]

    frozen = _frozen(mask_zero, padding_key, padding_key_mask, completion_key, completion_key_mask)
    return _update(
        var_handle,
        grad,
        keys,
        global_step,
        embedding_dim,
        frozen,
        rule,
        "rmsprop_square rmsprop_velocity",
    )


@operator("optim.ftrl")
def EmbeddingApplyFtrl(
    var_handle: TableHandle,
    lr: float,
    lr_power: float,
    lambda1: float,
    lambda2: float,
    grad: Floats,
    keys: Keys,
    global_step: Step,
    embedding_dim: One,
    mask_zero: Switch = (0,),
    padding_key: One = (0,),
    padding_key_mask: Switch = (1,),
    completion_key: One = (0,),
    completion_key_mask: Switch = (1,),
    _embedding_dim: Hint = 1,
    _max_key_num: Hint = 1,
) -> Array:
    """`EmbeddingApplySgd`, with a step of FTRL whose L1 and L2 penalties are the two lambdas.

    Inferred: the formula is that of `ApplyFtrl`, and the sum of squares starts at the table's
    `initial_accumulator_value`.
    """
    if not lr > 0 or not lr_power <= 0:
        raise ValueError(f"lr must be positive and lr_power not, but they are {lr} and {lr_power}")
    if not (lambda1 >= 0 and lambda2 >= 0):
        raise ValueError(f"lambda1 and lambda2 must not be negative, but are {lambda1}, {lambda2}")

    def rule(var: Column, g: Column, squares: Column, linear: Column) -> list[Column]:
        sums = squares, squares + g * g
        before, after = ((var_handle.initial_accumulator + x) ** -lr_power / lr for x in sums)
        linear = linear + g - (after - before) * var
        curvature = after + 2 * lambda2
        pull = linear.clip(-lambda1, lambda1) - linear
        return [pull / numpy.where(curvature == 0, 1, curvature), sums[1], linear]

    frozen = _frozen(mask_zero, padding_key, padding_key_mask, completion_key, completion_key_mask)
    return _update(
        var_handle, grad, keys, global_step, embedding_dim, frozen, rule, "ftrl_sum ftrl_linear"
    )


@operator("optim.adam")
def EmbeddingApplyAdam(
    var_handle: TableHandle,
    beta1_power: float,
    beta2_power: float,
    lr: float,
    beta1: float,
    beta2: float,
    epsilon: float,
    grad: Floats,
    keys: Keys,
    global_step: Step,
    embedding_dim: One,
    mask_zero: Switch = (0,),
    padding_key: One = (0,),
    padding_key_mask: Switch = (1,),
    completion_key: One = (0,),
    completion_key_mask: Switch = (1,),
    _embedding_dim: Hint = 1,
    _max_key_num: Hint = 1,
) -> Array:
    """`EmbeddingApplySgd`, with a step of Adam.

    Inferred: the formula is that of CANN's `ApplyAdam`. The powers count this step, so they start
    at the betas, and `epsilon` is added to the root before its bias is corrected.
    """
    if not beta2_power < 1:
        raise ValueError(f"beta2_power must be less than 1, not {beta2_power}")
    epsilon /= math.sqrt(1 - beta2_power)
    rule = Adam(lr, beta1, beta2, epsilon, 0, beta1_power, beta2_power).step
    frozen = _frozen(mask_zero, padding_key, padding_key_mask, completion_key, completion_key_mask)
    return _update(
        var_handle, grad, keys, global_step, embedding_dim, frozen, rule, "adam_m adam_v"
    )


@operator("optim.adamw")
def EmbeddingApplyAdamW(
    var_handle: TableHandle,
    beta1_power: float,
    beta2_power: float,
    lr: float,
    weight_decay: float,
    beta1: float,
    beta2: float,
    epsilon: float,
    grad: Floats,
    keys: Keys,
    max_grad_norm: Reals | None,
    global_step: Step,
    embedding_dim: One,
    ams_grad: Switch = (0,),
    mask_zero: Switch = (0,),
    padding_key: One = (0,),
    padding_key_mask: Switch = (1,),
    completion_key: One = (0,),
    completion_key_mask: Switch = (1,),
    _embedding_dim: Hint = 1,
    _max_key_num: Hint = 1,
) -> Array:
    """`EmbeddingApplySgd`, with a step of AdamW.

    Inferred: the formula is that of `ApplyAdamW`, so the powers start at 1. With `ams_grad`, the
    table keeps each element's running maximum, and the number `max_grad_norm` is its floor.
    """
    adam = Adam(lr, beta1, beta2, epsilon, weight_decay, beta1_power * beta1, beta2_power * beta2)
    floor = real("max_grad_norm", max_grad_norm) if ams_grad and max_grad_norm is not None else 0

    def rule(var: Column, g: Column, m: Column, v: Column, *peak: Column) -> list[Any]:
        return adam.step(var, g, m, v, *[numpy.maximum(x, floor) for x in peak])

    slots = "adam_m adam_v" + " adam_max_v" * ams_grad
    frozen = _frozen(mask_zero, padding_key, padding_key_mask, completion_key, completion_key_mask)
    return _update(var_handle, grad, keys, global_step, embedding_dim, frozen, rule, slots)
