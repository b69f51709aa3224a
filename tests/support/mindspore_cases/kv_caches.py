"""Writing to the caches of keys and values, against loops."""

import numpy

from attention_loops import rotate

from ._attention import by_name, int8, packed, unpacked
from ._declaring import cases, integers, normal, refuses, uniform


def reshape_and_cache(key, value, key_cache, value_cache, slots):
    for tokens, cache in (key, key_cache), (value, value_cache):
        for token, slot in enumerate(slots):
            if slot >= 0 and cache is not None:
                cache[slot // 2, slot % 2] = tokens.reshape(len(slots), *cache.shape[2:])[token]
    return key


PAGES = {"keys": normal(3, 2, 1, 2), "values": normal(3, 2, 1, 3), "k": normal(3, 1, 2)}
cases(
    "ReshapeAndCache",
    """f(k, normal(3, 1, 3), keys, values, array([4, -1, 1], 'i4'))
    f(normal(2, 2, 2), None, keys, None, array([0, 5, 0, -2], 'i4'))
    f((9 * k[:, 0]).astype('i1'), None, keys.astype('i1'), None, array([2, 3, 0], 'i8'))""",
    formula=reshape_and_cache,
    **PAGES,
)
refuses("ReshapeAndCache", "slot_mapping", "f(k, None, keys, None, [0, 1, 6])", **PAGES)
refuses("ReshapeAndCache", "value", "f(k, k, keys, values, [0, 1, 2])", **PAGES)


def scatter_update(var, indices, updates, axis, reduce):
    for b, start in enumerate(indices):
        for step in range(updates.shape[axis]):
            var.swapaxes(axis, 1)[b, start + step] = updates.swapaxes(axis, 1)[b, step]
    return var


cases(
    "KVCacheScatterUpdate",
    """f(normal(2, 1, 4, 2), array([2, 1], 'i8'), normal(2, 1, 2, 2), -2)
    f(normal(2, 1, 2, 3), array([2, 0], 'i4'), normal(2, 1, 2, 1), -1, 'update')""",
    formula=scatter_update,
)
refuses("KVCacheScatterUpdate", "indices", "f(t, [0, 3], t[:, :1], 1); f(t, [0, -1], t[:, :1], 1)")


def scale_cache(key_scale, value_scale, cache, lengths, mode):
    for half, scales in enumerate((key_scale, value_scale)):
        start = 0
        for b, length in enumerate(lengths):
            if mode == 0 or (mode == -1 and scales.shape[1] == 1):
                cache[half, b, max(length - 1, 0) : length] = scales[b]
            elif len(scales) == len(lengths):
                cache[half, b, :length] = scales[b, :length]
            else:
                cache[half, b, :length] = scales.flat[start : start + length]
            start += length
    return cache


cases(
    "KvScaleCache",
    """f(x, y, cache, array([2, 3], 'i4'), 1); f(x[:1], y[:1], cache, array([2, 1], 'i4'), 1)
    f(x[:, :1], y[:, :1], cache, array([4, 0], 'i4'), 0); f(x, y, cache, array([1, 3], 'i4'), -1)
    f(x[:, :1], y[:, :1], cache, array([2, 3], 'i4'), -1)""",
    formula=scale_cache,
    cache=normal(2, 3, 4),
)
refuses("KvScaleCache", "batch_valid_length", "f(x, y, t, [1, 1], 0); f(x, y, t, [1, 3], 1)")


def mla_preprocess(a):
    def norm(x, gamma):
        return x / numpy.sqrt((x * x).mean() + 1e-6) * gamma

    def project(x, number, weight):
        gamma, beta, scale, offset, bias, step = (
            getattr(a, f"{name}{number}")
            for name in ("gamma", "beta", "quant_scale", "quant_offset", "bias", "de_scale")
        )
        if weight.ndim > 2:
            weight = numpy.hstack(weight)[: len(step), : len(x)]
        levels = int8((norm(x, gamma) + beta) / scale + offset)
        return (weight.astype(int) @ levels + bias) * unpacked(step)

    def store(name, slot, x):
        cache = a.given[name]
        if slot >= 0 and cache.shape[2] == 1:
            cache[slot // 2, slot % 2, 0] = x
        elif slot >= 0:
            cache[slot // 2, :, slot % 2] = x.reshape(cache.shape[1], -1)

    mode, dtype, queries, ropes = a.param_cache_mode, a.given["input1"].dtype, [], []
    size = len(a.gamma3)
    for t, slot in enumerate(a.slot_mapping):
        latent, rope, q = numpy.split(project(a.input1[t], 1, a.wdqkv), [size, size + 2])
        q = project(q, 2, a.wuq).reshape(2, 5)
        queries.append([q[h, :3] @ a.slot_wuk[h] for h in range(2)])
        ropes.append(rotate(q[:, 3:], a.cos2[t], a.sin2[t]))
        latent, rope = norm(latent, a.gamma3), rotate(rope, a.cos1[t], a.sin1[t])
        if mode == 0:
            store("key_cache", slot, numpy.concatenate([latent, rope]))
        else:
            store("key_cache", slot, int8(latent / a.ctkv_scale) if mode == 2 else latent)
            store("krope_cache", slot, rope)
    empty, nothing = numpy.zeros(0, dtype), numpy.zeros((), dtype)
    if mode == 0:
        return numpy.concatenate([queries, ropes], -1).astype(dtype), empty, nothing, nothing
    q = int8(queries * a.qnope_scale[:, None]) if mode == 2 else numpy.array(queries, dtype)
    return q, empty.astype(q.dtype), numpy.array(ropes, dtype), empty


def model(key_cache, size=4, tiled=False):
    """The arguments of a small model, with latents of this size."""

    def norm(width):
        return uniform(width), normal(width) / 9, numpy.float32([0.05]), numpy.int8([3])

    def weight(outputs, inputs):
        matrix = integers(-20, 20, outputs, inputs, dtype="i1")
        padded = numpy.pad(matrix, ((0, -outputs % 16), (0, -inputs % 32)))
        return numpy.stack(numpy.hsplit(padded, padded.shape[1] // 32)) if tiled else matrix

    def step(outputs):
        return packed(uniform(outputs) / 99) if tiled else uniform(outputs) / 99

    hidden, down = 40 if tiled else 4, size + 2 + 3
    return (
        *(
            normal(3, hidden),
            *norm(hidden),
            weight(down, hidden),
            integers(-9, 9, down, dtype="i4"),
        ),
        *(*norm(3), uniform(size, seed=1), *[normal(3, 2, seed=seed) for seed in range(4)]),
        *(key_cache, numpy.int32([3, -1, 0]), weight(10, 3), integers(-9, 9, 10, dtype="i4")),
        *(normal(2, 3, size), step(down), step(10), numpy.float32([0.02]), 9 * uniform(2)),
        normal(2, 2, 1, 2),
    )


cases(
    "MlaPreprocess",
    """f(*joined); f(*model(normal(2, 2, 1, 4)), 1)
    f(*model(np.zeros((2, 2, 1, 4), 'i1')), 2); f(*model(normal(2, 2, 2, 16), 32, True), 3)""",
    formula=by_name("MlaPreprocess", mla_preprocess),
    model=model,
    joined=model(normal(2, 2, 1, 6)),
)
refuses(
    "MlaPreprocess",
    "key_cache",
    "f(*model(normal(2, 2, 1, 4))); f(*model(normal(2, 2, 1, 4)), 2)",
    model=model,
)
