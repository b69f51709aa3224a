"""Noticing silent corruption, and injecting faults."""

import math

import numpy

from ._declaring import array, cases, judged, refuses, torch


def verdict_of(value, is_fault, is_doubtful):
    return 1 if is_fault or not math.isfinite(value) else 2 if is_doubtful else 0


def jump(val, grad, sfda, step, least, limit1, jump1, limit2, jump2, detect):
    x, (last, low, high) = val.item(), sfda.tolist()
    rise = (x - last) / (high - low) if step[0] >= least and high > low else 0
    verdict = verdict_of(x, x > limit1 or rise > jump1, x > limit2 or rise > jump2)
    if verdict == 1 and detect > 1:
        grad[...] = 0
    elif math.isfinite(x):
        sfda[:] = (x, min(x, low), max(x, high)) if step[0] else x
        step += 1
    return grad, sfda, step, array(verdict, "i4")


def average(val, _, avg, grad, step, limit1, limit2, beta, detect):
    x, usual = val.item(), avg.item() / (1 - beta ** step.item() if step.item() else 1)
    verdict = verdict_of(x, x > limit1 * usual > 0, x > limit2 * usual > 0)
    if verdict == 1 and detect > 1:
        grad[...] = 0
    elif math.isfinite(x):
        avg[...] = beta * avg + (1 - beta) * x
        step += 1
    return avg, grad, step, array([verdict], "i4")


STATE = {"sfda": array([2, 1, 2.5]), "avg": array([0.2]), "step": array([8], "i8")}
cases(
    "SilentCheckV2",
    """f(array(3), x, sfda, step); f(array(0.5), x, sfda, step); f(array(3), x, 0 * sfda, 0 * step)
    f(array(9e3), x, sfda, step); f(array(9e3), x, sfda, step, 9); f(array(2e4), x, sfda, step, 9)
    f(array(2e5), x, sfda, step); f(array(2e6), x, sfda, step, 9); f(array(np.nan), x, sfda, step)
    f(array(9), x, sfda, step, c_thresh_l1=8, npu_asd_detect=2)
    f(array(9), x, sfda, step, c_coeff_l1=4)
    f(array(9), x, sfda, step, c_thresh_l2=8, npu_asd_detect=3)
    f(array(9), x, sfda, step, c_coeff_l2=4)""",
    formula=jump,
    differentiate=False,
    **STATE,
)
cases(
    "SilentCheckV3",
    """f(array(3), s, avg, x, step); f(array(3e3), s, avg, x, step)
    f(array(3e3), s, avg, x, step, beta1=0.9)
    f(array(3e5), s, avg[0, ...], x, step); f(array([3]), s, 0 * avg, x, 0 * step, beta1=0.5)
    f(array(3), s, avg, x, step, 9, npu_asd_detect=2); f(array(3), s, avg, x, step, c_thresh_l2=9)
    f(array(np.inf), s, avg, x.astype(bfloat16), step, npu_asd_detect=3)""",
    formula=average,
    differentiate=False,
    **STATE,
)
refuses("SilentCheckV2", "sfda", "f(s, x, avg, step)", **STATE)
refuses("SilentCheckV2", "npu_asd_detect", "f(s, x, sfda, step, npu_asd_detect=0)", **STATE)
refuses("SilentCheckV3", "beta1", "f(s, s, avg, x, step, beta1=1.0)", **STATE)


def inject(x, places, step, _seed, _offset, start, steps, schedule, mode, factor, bit, chance):
    out, elapsed = x.flatten().clone(), int(step) - start
    due = range(steps, elapsed + 1, steps) if schedule == "cycle" else numpy.ravel(steps)
    width = 8 * x.element_size()
    words = out.view(getattr(torch, f"int{width}"))
    if mode == "multiply_max":
        places = (out.abs() == out.abs().max()).nonzero()
    for place in (range(len(out)) if chance else places.ravel()) if elapsed in due else ():
        if "multiply" in mode:
            out[place] *= factor
            continue
        digits = f"{int(words[place]) % 2**width:0{width}b}"
        chosen = bit if mode == "bitflip" else digits.index("0", 1)
        words[place] ^= 2 ** (width - 1 - chosen) * (1 if chosen else -1)
    return out.reshape(x.shape)


def forward_fault(x, *options):
    y = x.clone()
    y.data = inject(x.detach(), *options)
    return y


def backward_fault(x, *options):
    y = x.clone()
    if y.requires_grad:
        y.register_hook(lambda gradient: inject(gradient, *options))
    return y


COUNTS = {"at": array([1, 4], "i8"), "six": array(6, "i8"), "nil": array(0, "i8")}
FAULTS = """f(x, at, six, nil, nil); f(x, at, nil, nil, nil); f(x, at, six, nil, nil, 8, 2)
    f(x, at[0, ...], six, nil, nil, 2, 2, bit_pos=10); f(x, at, six, nil, nil, 1, 2)
    f(x, at, six, nil, nil, 6, [0, 3], 'specific'); f(x, at, six, nil, nil, 0, [3], 'specific')
    f(x.astype('f2'), at, six, nil, nil, flip_mode='bitflip_designed')
    f(x, array([1, 1, 2], 'i8'), six, nil, nil, flip_mode='multiply', multiply_factor=3.0)
    f(ties, at, six, nil, nil, flip_mode='multiply_max', multiply_factor=2.0)
    f(edges, at, six, nil, nil, flip_probability=1.0)"""
cases("GenerateEodMaskV2", FAULTS, pytorch=forward_fault, **COUNTS)
cases("InsertGemV2InBackward", FAULTS, pytorch=backward_fault, **COUNTS)


def some_are_flipped(result, input, flip_probability, **_):
    assert (abs(result) == input).all()
    assert abs((result < 0).mean() - flip_probability) < 0.05


judged(
    "GenerateEodMaskV2",
    "f(np.ones(2000, 'f4'), at, six, six, nil, flip_probability=0.3)",
    some_are_flipped,
    by="The share of elements that have a fault",
    **COUNTS,
)
BOTH = "GenerateEodMaskV2 InsertGemV2InBackward"
refuses(BOTH, "ele_pos", "f(x, at + 2, six, nil, nil); f(x, -at, six, nil, nil)", **COUNTS)
refuses(
    BOTH, "steps", "f(x, at, six, nil, nil, 0, 0); f(x, at, six, nil, nil, 0, [1, 2])", **COUNTS
)
refuses(BOTH, "bit_pos", "f(x, at, six, nil, nil, bit_pos=32)", **COUNTS)
