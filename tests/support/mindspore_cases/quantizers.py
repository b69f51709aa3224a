"""Rounding to int8, alone or fused with the layer before it."""

import numpy

from ._declaring import array, cases, normal, refuses, uniform
from ._rounding import ACTIVATIONS, dynamic, rounded, wide

ROUNDINGS = {"round": numpy.rint, "trunc": numpy.trunc, "floor": numpy.floor, "ceil": numpy.ceil}
SAMPLES = {"h": normal(2, 3, dtype="f2"), "smooth": uniform(3), "zero": array([3, -9, 0], "i1")}


def quant(x, scale, offset, is_root, mode, dtype):
    return rounded(wide(x) * wide(scale) ** (1 + is_root) + offset, dtype, ROUNDINGS[mode.lower()])


cases(
    "QuantV2",
    """f(200 * x, smooth, v); f(h, 9 * smooth, zero, True); f(90 * x, s, s, dst_type='uint8')
    f(halves, array([1]), array([0])); f(halves, array([1]), array([0]), False, 'floor')
    f(halves, array([1]), array([0]), False, 'CEIL')
    f(halves, array([1]), array([0]), False, 'Trunc')""",
    formula=quant,
    halves=array([-numpy.inf, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 127.5]),
    **SAMPLES,
)
refuses("QuantV2", "scale", "f(v, x, v)")
refuses("QuantV2", "dst_type", "f(x, v, v, dst_type='float32')")

cases(
    "DynamicQuantExt",
    "f(x, smooth); f(t); f(v); f(h, smooth.astype('f2')); f(x.astype(bfloat16)); f(x[:0])",
    formula=lambda x, smooth: dynamic(x, smooth, x),
    **SAMPLES,
)
cases("DynamicQuantExt", "f(0 * x)", formula=lambda x, _: dynamic(x, None, x), differentiate=False)
refuses("DynamicQuantExt", "smooth_scales", "f(x, y)")


def swiglu_quant(x, smooth):
    gate, value = numpy.split(wide(x), 2, -1)
    return dynamic(ACTIVATIONS["silu"](gate) * value, smooth, x)


cases(
    "SwiGLUDynamicQuant",
    "f(normal(2, 6), smooth); f(normal(2, 2, 4, dtype='f2'))",
    formula=swiglu_quant,
    **SAMPLES,
)
refuses("SwiGLUDynamicQuant", "x", "f(x)")


def rms_norm(x, gamma, epsilon):
    return x / numpy.sqrt((x * x).mean(-1, keepdims=True) + epsilon) * gamma


def rms_norm_quant(x, gamma, beta, scale, offset, epsilon):
    y = rms_norm(wide(x), gamma, epsilon) + (0 if beta is None else beta)
    return rounded(y / scale + offset)


def add_rms_norm_quant(x1, x2, gamma, scale, offset, epsilon):
    total = wide(x1) + x2
    levels = rms_norm_quant(total, gamma, None, scale, offset, epsilon)
    return levels, 0 * levels, total.astype(x1.dtype)


def add_rms_norm_dynamic_quant(x1, x2, gamma, smooth1, smooth2, epsilon):
    total = wide(x1) + x2
    y = rms_norm(total, gamma, epsilon)
    (y1, scale1), (y2, scale2) = dynamic(y, smooth1, x1), dynamic(y, smooth2, x1)
    is_used = smooth2 is not None
    return y1, y2 * is_used, total.astype(x1.dtype), scale1, scale2 * is_used


cases(
    "RmsNormQuant",
    """f(x, v, smooth, smooth / 30, zero)
    f(h, v, scale=array([0.01]), offset=zero[:1], epsilon=0.5)""",
    formula=rms_norm_quant,
    **SAMPLES,
)
cases(
    "AddRmsNormQuantV2",
    "f(x, y, v, smooth / 30, zero); f(h, h**2, v, array([0.02]), zero[:1], 0.5)",
    formula=add_rms_norm_quant,
    **SAMPLES,
)
cases(
    "AddRmsNormDynamicQuant",
    "f(x, y, v, smooth); f(x, y, v, None); f(h, h**2, v, smooth, 1 - smooth, 0.5)",
    formula=add_rms_norm_dynamic_quant,
    **SAMPLES,
)
refuses("RmsNormQuant", "scale", "f(x, v, v, t, v)")
