"""Records of the large-model operators."""

_HEADS = "t[None], a[None, None], b[None, None]"
_TOKENS = "t.reshape(3, 2, 4)"
_CACHES = "a.reshape(3, 1, 1, 4), b.reshape(3, 1, 1, 4), [[2, 0], [1, -1]], [2, 1]"
_BYTES = "np.arange(-6, 6, dtype='i1')"

RECORDS = {
    "nn.flash_attention": f"f({_HEADS}, window=(1, 0), statistics='max_sum')",
    "nn.packed_attention": f"f({_TOKENS}, a[:, None], a[:, None], [1, 2], causal=True)",
    "nn.paged_attention": f"f({_TOKENS}, {_CACHES}, query_lengths=[2, 1])",
    "nn.latent_attention": f"f(t[:, :2], t[:, 1:], {_CACHES}, scale=0.5)",
    "nn.merge_attention": "f(a, u, b, u * u)",
    "nn.deformable_attention": (
        "f(t.reshape(1, 6, 2, 2), [[2, 3]], p.reshape(1, 1, 2, 1, 3, 2),"
        " a[:, :2].reshape(1, 1, 2, 1, 3))"
    ),
    "nn.update_cache": "(f(cache := t.copy(), a[:2, None], [2, 0]), cache)[1]",
    "nn.update_paged_cache": "(f(cache := t.copy(), a, [4, -1, 0]), cache)[1]",
    "nn.rotary_frequencies": "f(4, 9 + q, length=12, trained_length=8, dtype=(q / 2).dtype)",
    "nn.rotary_tables": "f([0, 1, 2], q / 2)",
    "nn.rotary_embedding": "f(a, v, w); f(a, v, w, interleaved=True)",
    "nn.swiglu": "f(a)",
    "nn.add_rms_norm": "f(a, b, v)",
    "nn.add_layer_norm": "f(a, b, v, w)",
    "nn.feed_forward": "f(m, a, b[:2], v, activation='swiglu')",
    "nn.keep_top_groups": "f(a, 2, 1)",
    "nn.moe_gate": "f(a, 2, normalize=True)",
    "nn.moe_route": "(f(np.argsort(a, stable=True)[:, :2] - 1, 3, 1, priority='choice'), a)",
    "nn.moe_permute": "f(a, [[0, 1], [1, 2], [1, 0]], 3); f(a, [[0], [1], [1]], 2, capacity=1)",
    "nn.moe_unpermute": "f(a, [[2, -1], [0, 1]], v.reshape(2, 2))",
    "nn.grouped_matmul": "f(m, t, [1, 2]); f(m, a, [3, 0])",
    "nn.quantize": "(f(a, 0.013, 3), a)",
    "nn.dequantize": f"f({_BYTES}, u, 2, block_shape=[4])",
    "nn.dynamic_quantize": "f(a, q)",
    "nn.quantized_matmul": f"f({_BYTES}.reshape(4, 3), {_BYTES}.reshape(3, 4), v, bias=w)",
    "nn.all_finite": "(f([a, v]), a)",
    "nn.check_jump": "(f(s, state := u / 2, np.array([9]), jumps=(9, 0.1)), state)",
    "nn.check_average": "(f(s, state := q[:1] / 2, np.array([2]), beta=0.5), state)",
    "nn.flip_bit": "f(a, 0)",
}
