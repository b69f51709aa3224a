"""The optimisers, each as the slots that it starts with and its rule for one parameter."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import arrayx as ax

from ._kernels import add_quotient, add_scaled, add_square, by_kernel
from ._optimizer import Optimizer, Rate, Slots, Step, check_not_negative, slot_shape


def sgd(
    lr: Rate = 1e-3,
    momentum: float = 0,
    dampening: float = 0,
    weight_decay: float = 0,
    nesterov: bool = False,
    *,
    maximize: bool = False,
) -> Optimizer:
    """Gradient descent, with momentum if that is not zero."""
    check_not_negative("sgd", momentum=momentum, weight_decay=weight_decay)
    if nesterov and (not momentum or dampening):
        raise ValueError("sgd: nesterov needs a momentum, and no dampening")

    def rule(p: Any, g: Any, slots: Slots, step: Step) -> tuple[Any, Slots]:
        g = _with_decay(g, p, weight_decay)
        if not momentum:
            return add_scaled(p, -step.lr, g), {}
        is_damped = dampening and step.number > 1
        push = (1 - dampening) * g if is_damped else g
        velocity = add_scaled(push, momentum, slots["momentum_buffer"])
        direction = add_scaled(g, momentum, velocity) if nesterov else velocity
        return add_scaled(p, -step.lr, direction), {"momentum_buffer": velocity}

    return Optimizer("sgd", lr, _filled(momentum_buffer=0 if momentum else None), rule, maximize)


def adam(
    lr: Rate = 1e-3,
    betas: tuple[float, float] = (0.9, 0.999),
    eps: float = 1e-8,
    weight_decay: float = 0,
    amsgrad: bool = False,
    *,
    maximize: bool = False,
    bias_correction: bool = True,
) -> Optimizer:
    """Adam, whose weight decay is added to the gradient."""
    return _adam("adam", lr, betas, eps, weight_decay, amsgrad, maximize, bias_correction)


def adamw(
    lr: Rate = 1e-3,
    betas: tuple[float, float] = (0.9, 0.999),
    eps: float = 1e-8,
    weight_decay: float = 1e-2,
    amsgrad: bool = False,
    *,
    maximize: bool = False,
    bias_correction: bool = True,
) -> Optimizer:
    """Adam, with weight decay that shrinks the parameters directly."""
    return _adam("adamw", lr, betas, eps, weight_decay, amsgrad, maximize, bias_correction)


def _adam(
    name: str,
    lr: Rate,
    betas: tuple[float, float],
    eps: float,
    weight_decay: float,
    amsgrad: bool,
    maximize: bool,
    bias_correction: bool,
) -> Optimizer:
    check_not_negative(name, eps=eps, weight_decay=weight_decay)
    _check_betas(name, betas, 2)

    def rule(p: Any, g: Any, slots: Slots, step: Step) -> tuple[Any, Slots]:
        if name == "adam":
            g = _with_decay(g, p, weight_decay)
        elif weight_decay:
            p = p * (1 - step.lr * weight_decay)
        mean = _averaged(slots["exp_avg"], g, betas[0])
        square = _averaged_square(slots["exp_avg_sq"], g, betas[1])
        new = {"exp_avg": mean, "exp_avg_sq": square}
        if amsgrad:
            square = new["max_exp_avg_sq"] = ax.maximum(slots["max_exp_avg_sq"], square)
        first, second = (1 - beta**step.number if bias_correction else 1 for beta in betas)
        # The corrections are folded into the scalars, which saves a pass over the arrays.
        root = second**0.5
        return add_quotient(p, -step.lr * root / first, mean, ax.sqrt(square) + eps * root), new

    def shortcut(step: Step, p: Any, g: Any, *slots: Any) -> list[Any] | None:
        if name == "adam" and weight_decay:
            return None
        return by_kernel(
            "optim.adamw",
            [p, g, *slots],
            [p, *slots],
            step=step.number if bias_correction else math.inf,
            lr=step.lr,
            beta1=betas[0],
            beta2=betas[1],
            eps=eps,
            weight_decay=weight_decay,
            maximize=bool(maximize),
        )

    start = _filled(exp_avg=0, exp_avg_sq=0, max_exp_avg_sq=0 if amsgrad else None)
    return Optimizer(name, lr, start, rule, maximize, shortcut=shortcut)


def adagrad(
    lr: Rate = 1e-2,
    lr_decay: float = 0,
    weight_decay: float = 0,
    initial_accumulator_value: float = 0,
    eps: float = 1e-10,
    *,
    maximize: bool = False,
) -> Optimizer:
    """Steps that are divided by the root of the sum of all the squared gradients."""
    check_not_negative("adagrad", lr_decay=lr_decay, weight_decay=weight_decay, eps=eps)
    check_not_negative("adagrad", initial_accumulator_value=initial_accumulator_value)

    def rule(p: Any, g: Any, slots: Slots, step: Step) -> tuple[Any, Slots]:
        g = _with_decay(g, p, weight_decay)
        total = add_square(slots["sum"], 1, g)
        rate = step.lr / (1 + (step.number - 1) * lr_decay)
        return add_quotient(p, -rate, g, ax.sqrt(total) + eps), {"sum": total}

    return Optimizer("adagrad", lr, _filled(sum=initial_accumulator_value), rule, maximize)


def rmsprop(
    lr: Rate = 1e-2,
    alpha: float = 0.99,
    eps: float = 1e-8,
    weight_decay: float = 0,
    momentum: float = 0,
    centered: bool = False,
    *,
    maximize: bool = False,
) -> Optimizer:
    """Steps that are divided by the root of a moving average of the squared gradients."""
    check_not_negative(
        "rmsprop", alpha=alpha, eps=eps, weight_decay=weight_decay, momentum=momentum
    )

    def rule(p: Any, g: Any, slots: Slots, step: Step) -> tuple[Any, Slots]:
        g = _with_decay(g, p, weight_decay)
        variance = _averaged_square(slots["square_avg"], g, alpha)
        new = {"square_avg": variance}
        if centered:
            mean = new["grad_avg"] = _averaged(slots["grad_avg"], g, alpha)
            variance = ax.maximum(add_square(variance, -1, mean), 0)  # rounding can go below zero
        direction = g / (ax.sqrt(variance) + eps)
        if momentum:
            direction = add_scaled(direction, momentum, slots["momentum_buffer"])
            new["momentum_buffer"] = direction
        return add_scaled(p, -step.lr, direction), new

    start = _filled(
        square_avg=0, grad_avg=0 if centered else None, momentum_buffer=0 if momentum else None
    )
    return Optimizer("rmsprop", lr, start, rule, maximize)


def ftrl(
    lr: Rate = 1e-3,
    lr_power: float = -0.5,
    l1: float = 0,
    l2: float = 0,
    initial_accumulator_value: float = 0.1,
    *,
    maximize: bool = False,
) -> Optimizer:
    """Follow the regularised leader, whose `l1` penalty makes parameters exactly zero."""
    check_not_negative("ftrl", l1=l1, l2=l2, initial_accumulator_value=initial_accumulator_value)
    if lr_power > 0:
        raise ValueError(f"ftrl: lr_power must not be positive, but is {lr_power}")

    def rule(p: Any, g: Any, slots: Slots, step: Step) -> tuple[Any, Slots]:
        if not step.lr > 0:
            raise ValueError(f"ftrl: lr must be positive, but is {step.lr} at step {step.number}")
        total = add_square(slots["sum"], 1, g)
        before, after = (x**-lr_power / step.lr for x in (slots["sum"], total))
        linear = slots["linear"] + g - (after - before) * p
        curvature = after + 2 * l2
        new = (ax.clip(linear, -l1, l1) - linear) / ax.where(curvature == 0, 1, curvature)
        return new, {"sum": total, "linear": linear}

    return Optimizer(
        "ftrl", lr, _filled(sum=initial_accumulator_value, linear=0), rule, maximize, fuses=False
    )


def came(
    lr: Rate,
    betas: tuple[float, float, float] = (0.9, 0.999, 0.9999),
    eps: tuple[float, float] = (1e-30, 1e-16),
    clip_threshold: float = 1.0,
    weight_decay: float = 0,
    *,
    maximize: bool = False,
) -> Optimizer:
    """Confidence-guided steps, which keep a matrix's second moments by row and by column."""
    _check_betas("came", betas, 3)
    check_not_negative("came", eps=min(eps), weight_decay=weight_decay)
    if not clip_threshold > 0:
        raise ValueError(f"came: clip_threshold must be positive, but is {clip_threshold}")

    def scaled(x: Any, squares: Any, name: str, beta: float, slots: Slots) -> Any:
        """`x` over the root of the moving average of `squares`, which is updated in `slots`."""
        if x.ndim < 2:
            slots[f"{name}_row"] = _averaged(slots[f"{name}_row"], squares, beta)
            return x / ax.sqrt(slots[f"{name}_row"])
        for key, axis in ((f"{name}_row", -1), (f"{name}_col", -2)):
            slots[key] = _averaged(slots[key], squares.mean(axis, keepdims=True), beta)
        rows, columns = slots[f"{name}_row"], slots[f"{name}_col"]
        return x / ax.sqrt(rows / rows.mean(-2, keepdims=True)) / ax.sqrt(columns)

    def rule(p: Any, g: Any, slots: Slots, step: Step) -> tuple[Any, Slots]:
        new = dict(slots)
        move = scaled(g, g * g + eps[0], "exp_avg_sq", betas[1], new)
        move = move / ax.maximum(ax.sqrt(ax.mean(move * move)) / clip_threshold, 1)
        direction = new["exp_avg"] = _averaged(slots["exp_avg"], move, betas[0])
        if p.ndim >= 2:
            doubt = (move - direction) ** 2 + eps[1]
            direction = scaled(direction, doubt, "exp_avg_res", betas[2], new)
        return p * (1 - step.lr * weight_decay) - step.lr * direction, new

    start = _filled(
        exp_avg=0, exp_avg_sq_row=0, exp_avg_sq_col=0, exp_avg_res_row=0, exp_avg_res_col=0
    )
    return Optimizer("came", lr, start, rule, maximize, fuses=False)


def _filled(**values: float | None) -> Callable[[Any], Slots]:
    """Makes a parameter's slots, with these first values. None leaves one out."""
    return lambda p: {
        name: ax.full(slot_shape(name, p.shape), value, p.dtype, device=p.device)
        for name, value in values.items()
        if value is not None
    }


def _with_decay(g: Any, p: Any, weight_decay: float) -> Any:
    return add_scaled(g, weight_decay, p) if weight_decay else g


def _averaged(old: Any, new: Any, memory: float) -> Any:
    return add_scaled(memory * old, 1 - memory, new)


def _averaged_square(old: Any, new: Any, memory: float) -> Any:
    return add_square(memory * old, 1 - memory, new)


def _check_betas(name: str, betas: Sequence[float], count: int) -> None:
    if len(betas) != count or not all(0 <= beta < 1 for beta in betas):
        raise ValueError(f"{name}: betas must be {count} numbers from 0 to below 1, not {betas}")
