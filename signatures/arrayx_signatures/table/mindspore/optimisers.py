"""Steps of optimisers. Each computes in at least float32, and writes once all has gone well."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast
from ._adam import Adam
from ._arrays import FloatMatrix, Floats, FloatTarget, Rank, Target, floats, single
from ._options import DecayRate, Length, PositiveCounts, Within
from ._rows import operator
from ._steps import check_shape, check_shapes

SingleFloat = Annotated[Floats, single]
GlobalShape = Annotated[PositiveCounts, Length(2, repeats=False)]


def _write(targets: Sequence[Any], results: Sequence[Any]) -> None:
    # The casts come first, since an overflow in one may be set to raise.
    narrowed = [cast(x, target.dtype) for target, x in zip(targets, results, strict=True)]
    for target, result in zip(targets, narrowed, strict=True):
        target[...] = result


# Adam


def _adam(rule: Adam, grad: Any, maximize: bool, **state: Any) -> tuple[Array, Array, Array]:
    var, m, v = state["var"], state["m"], state["v"]
    check_shapes(var.shape, **state)
    weights, *moments = map(at_least_single, state.values())
    grad = at_least_single(grad)
    _write([*state.values()], rule.step(weights, -grad if maximize else grad, *moments))
    return var, m, v


@operator("optim.adamw")
def AdamW(
    var: FloatTarget,
    m: FloatTarget,
    v: FloatTarget,
    max_v: Target,
    gradient: Floats,
    step: Annotated[float, Within(0)],
    lr: float,
    beta1: DecayRate,
    beta2: DecayRate,
    decay: float,
    eps: float,
    amsgrad: bool = False,
    maximize: bool = False,
) -> tuple[Array, Array, Array]:
    """A step of AdamW, written to `var`, `m` and `v`, which are returned.

    `step` counts the earlier steps, so it starts at 0, and the caller advances it. `max_v` is
    read and written only with `amsgrad`.
    """
    check_shape("gradient", gradient, *var.shape)
    rule = Adam(lr, beta1, beta2, eps, decay, beta1 ** (step + 1), beta2 ** (step + 1))
    peak = {"max_v": floats("max_v", max_v)} if amsgrad else {}
    return _adam(rule, gradient, maximize, var=var, m=m, v=v, **peak)


@operator("optim.adamw")
def ApplyAdamW(
    var: FloatTarget,
    m: FloatTarget,
    v: FloatTarget,
    beta1_power: float,
    beta2_power: float,
    lr: float,
    weight_decay: float,
    beta1: float,
    beta2: float,
    epsilon: float,
    grad: Floats,
    max_grad_norm: FloatTarget | None = None,
    amsgrad: bool = False,
    maximize: bool = False,
) -> tuple[Array, Array, Array]:
    """`AdamW`, given each beta to the power of the number of earlier steps.

    Inferred: as in CANN's operator, the powers start at 1, and `max_grad_norm` is no norm but
    the running maximum of `v`, which only `amsgrad` reads and writes.
    """
    check_shape("grad", grad, *var.shape)
    if amsgrad and max_grad_norm is None:
        raise ValueError("max_grad_norm is required with amsgrad")
    rule = Adam(lr, beta1, beta2, epsilon, weight_decay, beta1_power * beta1, beta2_power * beta2)
    peak = {"max_grad_norm": max_grad_norm} if amsgrad else {}
    return _adam(rule, grad, maximize, var=var, m=m, v=v, **peak)


@operator("optim.adamw")
def AdamWeightDecay(
    var: FloatTarget,
    m: FloatTarget,
    v: FloatTarget,
    lr: float,
    beta1: float,
    beta2: float,
    epsilon: float,
    decay: float,
    gradient: Floats,
    use_locking: bool = False,
) -> tuple[Array, Array, Array]:
    """`AdamW` without the correction of bias. As in MindSpore, `use_locking` changes nothing."""
    check_shape("gradient", gradient, *var.shape)
    return _adam(Adam(lr, beta1, beta2, epsilon, decay), gradient, False, var=var, m=m, v=v)


# CAME keeps a matrix's second moments as one average for each row, and one for each column.


def _factored(
    r: Any, c: Any, sum_r: Any, sums: Sequence[Any], beta: float, shape: Sequence[int]
) -> tuple[Any, Any, Any]:
    """The new `r` and `c`, and the root of the matrix that they stand for.

    `sums` are those of the new squares, along each row, along each column, and in all.
    """
    (height, width), (of_rows, of_columns, total) = shape, map(at_least_single, sums)
    sum_r = at_least_single(r).sum() if sum_r is None else at_least_single(sum_r)
    mean = (beta * sum_r + (1 - beta) * total / width) / height
    new_r = cast(beta * at_least_single(r) + (1 - beta) * of_rows / width, r.dtype)
    new_c = cast(beta * at_least_single(c) + (1 - beta) * of_columns / height, c.dtype)
    # The product of the two would underflow, as each may be as small as 1e-30.
    root = ax.sqrt(at_least_single(new_r) / mean)[:, None] * ax.sqrt(at_least_single(new_c))
    return new_r, new_c, root


@operator("optim.came")
def ApplyCamePart2(
    grad: FloatMatrix,
    sum_grad_r: Floats,
    sum_grad_c: Floats,
    sum_grad_rc: SingleFloat,
    r: FloatTarget,
    c: FloatTarget,
    beta2: float,
    sum_r: SingleFloat | None = None,
    global_shape: GlobalShape | None = None,
) -> tuple[Array, Array, Array, Array]:
    """The CAME optimiser's second stage: update `r` and `c`, and scale the gradient by them.

    The three sums are of `grad**2 + eps`. It gives `r`, `c`, the scaled gradient `u`, and the sum
    of `u**2`. For a shard of a matrix, `sum_r` and `global_shape` are those of the whole.

    Inferred: as in CANN's operator, `r` and `c` are written. They move by `1 - beta2` towards the
    means of `grad**2 + eps` along each row and each column.
    """
    check_shapes(grad.shape[:1], sum_grad_r=sum_grad_r, r=r)
    check_shapes(grad.shape[1:], sum_grad_c=sum_grad_c, c=c)
    sums = sum_grad_r, sum_grad_c, sum_grad_rc
    *averages, root = _factored(r, c, sum_r, sums, beta2, global_shape or grad.shape)
    u = at_least_single(grad) / root
    sum_square_u = ax.sum(u * u).reshape(1)
    _write([r, c], averages)
    return r, c, u, sum_square_u


@operator("optim.came")
def ApplyCamePart3(
    u: FloatMatrix,
    m: FloatTarget,
    eps: float,
    beta1: float,
    clip_threshold: Annotated[float, Within(0, excludes=0)],
    sum_square_u: SingleFloat,
    global_shape: GlobalShape | None = None,
    use_first_moment: bool = False,
) -> tuple[Array, Array, Array, Array]:
    """CAME's third stage: clip `u`, and average it into `m`, which `use_first_moment` writes.

    It gives `m`, and the sums of `(u - average)**2 + eps` by row, by column and in all.

    Inferred: as in CANN's operator, `m` is written only with `use_first_moment`, and `u` is clipped
    by its mean square. The CAME paper and `optim.came` clip by the root of that.
    """
    check_shape("m", m, *u.shape)
    height, width = global_shape or u.shape
    excess = at_least_single(sum_square_u) / (height * width * clip_threshold)
    clipped = at_least_single(u) / ax.maximum(excess, 1)
    average = beta1 * at_least_single(m) + (1 - beta1) * clipped
    doubt = ax.square(clipped - average) + eps
    sums = doubt.sum(1), doubt.sum(0), doubt.sum()
    if use_first_moment:
        _write([m], [average])
    return m, *sums


@operator("optim.came")
def ApplyCamePart4(
    param: Annotated[FloatTarget, Rank(2)],
    m: Floats,
    r: FloatTarget,
    c: FloatTarget,
    weight_decay: float,
    lr: float,
    beta3: float,
    sum_r: SingleFloat | None,
    sum_u_r: Floats,
    sum_u_c: Floats,
    sum_u_rc: SingleFloat,
    global_shape: GlobalShape | None = None,
) -> tuple[Array, Array, Array]:
    """CAME's last stage: update `r` and `c` from the third stage's sums, and then `param`.

    It gives those three, with `param` first. If `sum_r` is None, it is the sum of `r`.

    Inferred: as in CANN's operator, `param`, `r` and `c` are written. `param` decays by `lr *
    weight_decay`, and its step is `lr * m` over the root of `outer(r, c) / mean(r)`.
    """
    check_shape("m", m, *param.shape)
    check_shapes(param.shape[:1], sum_u_r=sum_u_r, r=r)
    check_shapes(param.shape[1:], sum_u_c=sum_u_c, c=c)
    sums = sum_u_r, sum_u_c, sum_u_rc
    *averages, root = _factored(r, c, sum_r, sums, beta3, global_shape or param.shape)
    new = (1 - lr * weight_decay) * at_least_single(param) - lr * at_least_single(m) / root
    _write([param, r, c], [new, *averages])
    return param, r, c
