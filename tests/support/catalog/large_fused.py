"""Fused layers, quantisation and the checks for silent corruption."""

import struct

import numpy

from ._entries import integers, maps, normal, uniform

FORMULA = "The formula in NumPy"
SUMS = {"x1": normal(3, 4), "x2": normal(3, 4, seed=1), "gamma": normal(4)}

maps(
    "Swiglu",
    "nn.swiglu(x, dim=0)",
    "a, b = x.chunk(2, 0); F.silu(a) * b",
    backward="SwigluGrad",
    x=normal(4, 3),
)
maps(
    "AddRmsNorm",
    "nn.add_rms_norm(x1, x2, gamma, eps=1e-6)",
    "x = x1 + x2; F.rms_norm(x, [4], gamma, 1e-6), (x.square().mean(-1, True) + 1e-6).rsqrt(), x",
    **SUMS,
)
maps(
    "AddLayerNormV2",
    "nn.add_layer_norm(x1, x2, gamma, beta, eps=1e-5)",
    "x = x1 + x2; F.layer_norm(x, [4], gamma, beta), x.mean(-1, True), "
    "(x.var(-1, False, True) + 1e-5).rsqrt(), x",
    backward="AddLayerNormGrad",
    beta=normal(4, seed=1),
    **SUMS,
)


def int8(x):
    return numpy.rint(x).clip(-128, 127).astype("i1")


def int8s(*shape):
    return (integers(256, *shape) - 128).astype("i1")


def dynamic(x):
    scale = abs(x).max(-1) / 127
    return int8(x / scale[..., None]), scale


def rms_norm(x, gamma, eps):
    return x / numpy.sqrt((x * x).mean(-1, keepdims=True) + eps) * gamma


STEPS = {"scale": uniform(4) / 30, "offset": normal(4, seed=2)}
maps(
    "QuantV2",
    "nn.quantize(x, 1 / scale, offset, rounding='nearest', dtype=ax.int8)",
    lambda x, scale, offset: int8(scale * x + offset),
    by=FORMULA,
    constant="x scale offset",
    x=9000 * normal(3, 4),
    **STEPS,
)
maps(
    "DynamicQuantExt",
    "nn.dynamic_quantize(x, smooth)",
    lambda x, smooth: dynamic(x * smooth),
    by=FORMULA,
    x=normal(2, 3, 4),
    smooth=uniform(4),
)
maps(
    "SwiGLUDynamicQuant",
    "nn.dynamic_quantize(nn.swiglu(x), smooth)",
    lambda x, smooth: dynamic(x[:, :3] / (1 + numpy.exp(-x[:, :3])) * x[:, 3:] * smooth),
    by=FORMULA,
    x=normal(2, 6),
    smooth=uniform(3),
)
maps(
    "RmsNormQuant",
    "nn.quantize(nn.rms_norm(x, gamma.shape, gamma, 1e-6) + beta, scale, offset)",
    lambda x, gamma, beta, scale, offset: int8((rms_norm(x, gamma, 1e-6) + beta) / scale + offset),
    by=FORMULA,
    constant="x gamma beta scale offset",
    x=normal(3, 4),
    gamma=normal(4),
    beta=normal(4, seed=1),
    **STEPS,
)
maps(
    "AddRmsNormQuantV2",
    "y, _, x = nn.add_rms_norm(x1, x2, gamma, 1e-5); nn.quantize(y, scale, offset), x",
    lambda x1, x2, gamma, scale, offset: (
        int8(rms_norm(x1 + x2, gamma, 1e-5) / scale + offset),
        x1 + x2,
    ),
    by=FORMULA,
    **SUMS,
    **STEPS,
)
maps(
    "AddRmsNormDynamicQuant",
    "y, _, x = nn.add_rms_norm(x1, x2, gamma, 1e-5); nn.dynamic_quantize(y, smooth), x",
    lambda x1, x2, gamma, smooth: (dynamic(rms_norm(x1 + x2, gamma, 1e-5) * smooth), x1 + x2),
    by=FORMULA,
    smooth=uniform(4),
    **SUMS,
)
PRODUCT = {"x1": int8s(2, 3, 5), "x2": int8s(5, 4), "scale": uniform(4) / 99, "rows": uniform(3)}
maps(
    "QuantBatchMatmul",
    "nn.quantized_matmul(x1, x2, scale, input_scale=rows, bias=bias)",
    lambda x1, x2, scale, rows, bias: (x1.astype(int) @ x2 + bias) * scale * rows[:, None],
    by=FORMULA,
    bias=integers(999, 4).astype("i4"),
    **PRODUCT,
)
maps(
    "QuantMatmul",
    "nn.quantized_matmul(x1, x2, scale, input_scale=rows, bias=offset)",
    lambda x1, x2, scale, rows, offset: x1.astype(int) @ x2 * scale * rows[:, None] + offset,
    by=FORMULA,
    offset=normal(4),
    **PRODUCT,
)
maps(
    "WeightQuantBatchMatmul",
    "x @ nn.dequantize(w, scale, -offset, block_shape=(2, 1)) + bias",
    lambda x, w, scale, offset, bias: (
        bias + sum(numpy.outer(x[:, k], (w[k] + offset[k // 2]) * scale[k // 2]) for k in range(5))
    ),
    by="A loop over the formula",
    x=normal(2, 5),
    w=int8s(5, 4),
    scale=uniform(3, 4) / 99,
    offset=normal(3, 4),
    bias=normal(4),
)

maps(
    "AllFinite",
    "overflowed = ~nn.all_finite([a, b]); overflowed",
    lambda a, b: numpy.bool(any(x - x != 0 for x in [*a.ravel().tolist(), *b.tolist()])),
    by="A loop",
    constant="a b",
    a=normal(2, 3),
    b=numpy.array([1, numpy.inf]),
)


def jumps(values, sfda, step):
    verdicts = []
    for x in values:
        jump = (x - sfda[0]) / (sfda[2] - sfda[1]) if step >= 3 else 0
        verdicts.append([1 if x > 1e6 or jump > 1e5 else 2 if x > 1e4 or jump > 5e3 else 0])
        sfda[:] = (x, min(x, sfda[1]), max(x, sfda[2])) if step else x
        step += 1
    return list(numpy.array(verdicts, "i4"))


def averages(values, avg, step):
    verdicts = []
    for x in values:
        usual = avg[0] / (1 - 0.9 ** step[0])
        verdicts.append([1 if x > 1e6 * usual else 2 if x > 1e4 * usual else 0])
        avg[:] = 0.9 * avg + 0.1 * x
        step += 1
    return list(numpy.array(verdicts, "i4"))


RULES = "A loop over CANN's rules, as [Large models](large-models.md) reads them"
maps(
    "SilentCheckV2",
    "[nn.check_jump(x, sfda, step, min_steps=3, limits=(1e6, 1e4), jumps=(1e5, 5e3)) "
    "for x in values]",
    jumps,
    by=RULES,
    constant="values sfda",
    values=numpy.array([1, 1 + 1e-9, 1 + 1e-6, 1.01, 2000, 3, 2e4, 2e6]),
    sfda=numpy.zeros(3),
    step=numpy.array([0]),
)
maps(
    "SilentCheckV3",
    "[nn.check_average(x, avg, step, beta=0.9, limits=(1e6, 1e4)) for x in values]",
    averages,
    by=RULES,
    constant="values avg",
    values=numpy.array([1.0, 9e3, 9e7, 2, 1e15]),
    avg=numpy.array([0.1]),
    step=numpy.array([1]),
)


def flipped(x, hit):
    out = x.copy()
    for i in numpy.flatnonzero(hit):
        (bits,) = struct.unpack("Q", struct.pack("d", x[i]))
        (out[i],) = struct.unpack("d", struct.pack("Q", bits ^ 1 << 63 - 10))
    return out


HIT = numpy.array([False, True, True, False])
maps(
    "GenerateEodMaskV2",
    "ax.where(hit, nn.flip_bit(x, 10), x)",
    flipped,
    by="A loop over the bits",
    x=normal(4),
    hit=HIT,
)
maps(
    "InsertGemV2InBackward",
    "f = ax.custom_vjp(lambda x: x.copy()); "
    "f.defvjp(lambda x: (x.copy(), None), lambda _, g: (ax.where(hit, nn.flip_bit(g, 0), g),)); "
    "f(x)",
    "y = x.clone(); y.register_hook(lambda g: torch.where(hit, -g, g)); y",
    x=normal(4),
    hit=HIT,
)
