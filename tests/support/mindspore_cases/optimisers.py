"""Steps of optimisers, assignments and hooks."""

import numpy

from ._declaring import array, cases, judged, normal, refuses, torch, uniform

# Assignments

VALUES = """f(x, y); f(i, j); f(x, i); f(s, 2.5); f(x.astype('f8'), y); f(x.astype('f2'), mask)
f(i.astype('i8'), j); f(x[:0], y[:0]); f(i[0, 0, ...], 3)
f(array([250], 'u1'), array([9], 'u1'))"""
cases("Assign", VALUES + "; f(mask, ~mask)", differentiate=False)
cases("AssignAdd AssignSub", VALUES + "; f(v[:1], 3)")
cases("AssignAdd AssignSub", "f(s, v[:1])", differentiate=False)


def assigned(variable, value):
    variable[...] = value
    return variable


cases(
    "Assign",
    "f(y, x)",
    formula=assigned,
    fault="It gives the gradient to the old contents of `variable`, and none to `value`.",
)
refuses("Assign AssignAdd AssignSub", "value", "f(x, v); f(x, 1); f(i, x); f(x, y.astype('f8'))")
refuses("AssignAdd AssignSub", "variable", "f(mask, mask)")

cases(
    "AllFinite",
    "f((x, v)); f((x, edges[:2])); f((edges[-1:].astype('f2'), i)); f([x[:0], s]); f(())",
    formula=lambda arrays: numpy.array(not all(numpy.isfinite(x).all() for x in arrays)),
)
cases("CellBackwardHook", "f((x, v, i)); f(x)", formula=lambda given: given)


def is_the_kernels(result, tensors):
    want = tensors[0](*tensors[1:])
    assert type(result) is tuple
    numpy.testing.assert_allclose(result, want if type(want) is tuple else (want,), 1e-6)


judged(
    "CustomExt",
    "f((lambda x, y: x * y, x, v)); f([lambda x: (x + 1, 2 * x), x])",
    is_the_kernels,
    by="the kernel's own results",
)
refuses("CustomExt", "tensors", "f((x, y)); f(()); f((lambda x: None, x))")


# Adam

STATE = {"m": normal(2, 3, seed=2), "top": uniform(2, 3, seed=1), "differentiate": False}


def torch_adamw(var, m, v, max_v, grad, step, lr, beta1, beta2, decay, eps, amsgrad, maximize):
    wide = [x.float() if x.itemsize < 4 else x for x in (var, m, v, max_v, grad)]
    wide[0].grad = wide[4]
    adamw = torch.optim.AdamW(wide[:1], lr, (beta1, beta2), eps, decay, amsgrad, maximize=maximize)
    names = "exp_avg", "exp_avg_sq", "max_exp_avg_sq"
    slots = dict(zip(names, wide[1:4], strict=True))
    adamw.state[wide[0]] = {"step": torch.tensor(float(step)), **slots}
    adamw.step()
    return tuple(x.copy_(new) for x, new in zip((var, m, v, max_v), wide, strict=False))[:3]


def torch_apply_adamw(var, m, v, power, _, lr, decay, beta1, beta2, eps, grad, top, *flags):
    step = round(numpy.log(float(power)) / numpy.log(beta1))
    top = v.clone() if top is None else top
    return torch_adamw(var, m, v, top, grad, step, lr, beta1, beta2, decay, eps, *flags)


RATES = "0.1, 0.8, 0.6, 0.2, 0.01"
cases(
    "AdamW",
    f"""f(x, m, p, top, y, array([2], 'i8'), {RATES})
    f(x, 0 * m, 0 * p, top, y, array([0]), {RATES})
    f(x, m, p, top, y, array([2], 'i8'), {RATES}, amsgrad=True)
    f(x, m, p, s, y, array([2], 'i8'), {RATES}, maximize=True)
    f(x.astype(bfloat16), m, p, top, y.astype(bfloat16), array([2], 'i8'), {RATES}, True, True)""",
    pytorch=torch_adamw,
    **STATE,
)
RATES = "0.1, 0.2, 0.8, 0.6, 0.01"
cases(
    "ApplyAdamW",
    f"""f(x, m, p, 0.64, 0.36, {RATES}, y); f(x, m, p, array([1]), array([1]), {RATES}, y)
    f(x, m, p, 0.64, 0.36, {RATES}, y, top, True)
    f(x.astype('f2'), m, p, 0.8, 0.6, {RATES}, y.astype('f2'), top, maximize=True)""",
    pytorch=torch_apply_adamw,
    **STATE,
)


def uncorrected(var, m, v, lr, beta1, beta2, epsilon, decay, grad, _):
    m += (1 - beta1) * (grad - m)
    v += (1 - beta2) * (grad**2 - v)
    var -= lr * (m / (numpy.sqrt(v) + epsilon) + decay * var)
    return var, m, v


RATES = "0.1, 0.8, 0.6, 0.01"
cases(
    "AdamWeightDecay",
    f"f(x, m, p, {RATES}, 0.2, y)",
    formula=uncorrected,
    fault="On a CPU it writes the new state, but returns uninitialised memory.",
    **STATE,
)
cases(
    "AdamWeightDecay",
    f"""f(x, m, p, {RATES}, 0.0, y); f(x, m, p, {RATES}, array([0.3]), y, use_locking=True)
    f(x, m, p, {RATES}, -0.3, y); f(x.astype('f2'), m, p, {RATES}, 0.2, y.astype('f2'))""",
    compared=lambda *results: [numpy.zeros_like(x) for x in results],  # the writes are compared
    **STATE,
)
RATES = "0.1, 0.8, 0.6, 0.2, 0.01"
refuses("AdamW", "max_v", f"f(x, y, p, v, y, 0, {RATES}, True)")
refuses("AdamW", "step", f"f(x, y, p, p, y, -1, {RATES})")
refuses("AdamW", "beta2", "f(x, y, p, p, y, 0, 0.1, 0.9, 1.0, 0.0, 0.01)")
refuses("ApplyAdamW", "max_grad_norm", f"f(x, y, p, 1, 1, {RATES}, y, amsgrad=True)")
refuses("AdamWeightDecay", "v", f"f(x, y, v, {RATES}, y); f(x, y, i, {RATES}, y)")
refuses("AdamWeightDecay", "gradient", f"f(x, y, p, {RATES}, v)")


# CAME, by the formulas in CANN's documentation


def second_moments(r, c, beta, sum_r, by_row, by_column, total, shape):
    height, width = shape
    sum_r = r.sum(dtype="f4") if sum_r is None else sum_r
    mean = beta * sum_r / height + (1 - beta) * total / (height * width)
    r[...] = beta * r + (1 - beta) / width * by_row
    c[...] = beta * c + (1 - beta) / height * by_column
    return numpy.outer(r.astype("f4"), c) / mean


def second_stage(grad, by_row, by_column, total, r, c, beta2, sum_r, shape):
    moments = second_moments(r, c, beta2, sum_r, by_row, by_column, total, shape or grad.shape)
    u = grad / numpy.sqrt(moments)
    return r, c, u, (u**2).sum().reshape(1)


def third_stage(u, m, eps, beta1, threshold, sum_square_u, shape, use_first_moment):
    u = u / max(1, sum_square_u.item() / threshold / int(numpy.prod(shape or u.shape)))
    average = (1 - beta1) * u + beta1 * m
    doubt = (u - average) ** 2 + eps
    m[...] = average if use_first_moment else m
    return m, doubt.sum(1), doubt.sum(0), doubt.sum()


def last_stage(param, m, r, c, decay, lr, beta3, sum_r, by_row, by_column, total, shape):
    moments = second_moments(r, c, beta3, sum_r, by_row, by_column, total, shape or m.shape)
    param -= lr * (decay * param + m / numpy.sqrt(moments))
    return param, r, c


SUMS = "p.sum(1), p.sum(0), p.sum().reshape(1)"
FACTORS = {"r": uniform(2), "c": uniform(3), "one": array([1]), "differentiate": False}
cases(
    "ApplyCamePart2",
    f"f(x, {SUMS}, r, c, 0.75); f(x, {SUMS}, r, c, 0.75, 3 * one, (4, 9))",
    formula=second_stage,
    **FACTORS,
)
cases(
    "ApplyCamePart2",
    f"f(x.astype('f2'), {SUMS}, r.astype('f2'), c.astype('f2'), 0.75)",
    formula=second_stage,
    tolerance=2e-3,  # the float32 results come from factors that were rounded to float16
    **FACTORS,
)
cases(
    "ApplyCamePart3",
    """f(x, y, 0.01, 0.75, 0.5, 9 * one); f(x, y, 0.01, 0.75, 2.0, one, use_first_moment=True)
    f(x, y, 0.01, 0.75, 0.5, 90 * one, (4, 9), True)""",
    formula=third_stage,
    **FACTORS,
)
cases(
    "ApplyCamePart4",
    f"""f(x, y, r, c, one / 4, one / 8, 0.75, one, {SUMS})
    f(x, y, r, c, 0.2, 0.1, 0.75, None, {SUMS})
    f(x, y, r, c, 0.2, 0.1, 0.75, one, {SUMS}, (4, 9))""",
    formula=last_stage,
    **FACTORS,
)
refuses("ApplyCamePart2", "c", f"f(x, {SUMS}, r, r, 0.75)", **FACTORS)
refuses("ApplyCamePart3", "clip_threshold", "f(x, y, 0.01, 0.75, 0.0, one)", **FACTORS)
refuses("ApplyCamePart4", "global_shape", f"f(x, y, r, c, 0, 1, 0, one, {SUMS}, (4, 0))", **FACTORS)
