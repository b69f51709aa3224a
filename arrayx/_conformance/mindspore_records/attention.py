"""Records of attention, rotary embedding and the caches of keys and values."""

_TOKENS = "a[None], a[None, :2, :2], b[None, :2, :2]"
_SEEDED = "2, 'BSH', 1, 0"
_PAGED = "a[:2], t[:, :2, None, :2], t[:, 1:, None, 2:], [[1, 0], [0, 1]], [3, 1]"
_HEADS = "head_num=2, scale_value=0.5, kv_head_num=1"
_BLOCK = "a[:1, None], np.broadcast_to({0}[:2, None, None], (1, 2, 1, 8))"
_BLOCK += ", np.broadcast_to(q[2:, None, None], (1, 2, 1, 8))"
_NORM = "[1.0, 2.0], [0.0, 0.1], [0.05], [1]"
_ROPE = "a[:2, :2], b[:2, :2]"

RECORDS = {
    "FlashAttentionScore": f"""f({_TOKENS}, drop_mask=np.uint8([237, 14]), head_num=2, \
keep_prob=0.8, attn_mask=mask[:, 2:])[3]""",
    "FlashAttentionScoreGrad": f"f({_TOKENS}, b[None], head_num=2, sparse_mode=2)",
    "SpeedFusionAttention": f"f({_TOKENS}, {_SEEDED}, u[:2], keep_prob=0.8, pse_type=2)[0]",
    "SpeedFusionAttentionGrad": f"f({_TOKENS}, b[None], 2, 'BSH')",
    "RingAttentionUpdate": f"f({_BLOCK.format('v')}, {_BLOCK.format('w')})",
    "PromptFlashAttention": f"f({_TOKENS}, None, [2], num_heads=2, num_key_value_heads=1)",
    "IncreFlashAttention": "f(a[:2, None], [t], [t * t], None, [3, 2], num_heads=2)",
    "FusedInferAttentionScore": "f(a[None], [b[None]], [a[None]], softmax_lse_flag=True)",
    "PagedAttention PagedAttentionMask": f"f({_PAGED}, {_HEADS})",
    "Mla": f"""f(t[:, :2, :2], t[:, 1:, 2:], a[:2].reshape(2, 2, 1, 2), a[1:].reshape(2, 2, 1, 2), \
[[1], [0]], context_lens=[2, 1], {_HEADS})""",
    "RotaryPositionEmbedding": "f(a, v, w, 1)",
    "RotaryPositionEmbeddingGrad": "f(a, v, w, b)",
    "ApplyRotaryPosEmb": "f(a, b, m[:, :2], m[:, 1:], [2, 0, 2])",
    "DynamicNTK": "f([0, 1, 5], m[:2], [2, 1], 'float64')",
    "ReshapeAndCache": "(f(a, None, t, None, [4, -1, 0]), t)",
    "KVCacheScatterUpdate": "f(t, [2, 0], a[:2, None], -2)",
    "KvScaleCache": "f(m, n, t, [2, 0, 3], 1)",
    "MlaPreprocess": f"""f(np.asarray([[1.0, 2], [3, -1]]), {_NORM}, \
[[1, 2], [3, -4], [5, 6], [-7, 8], [9, 1], [2, 3]], [0] * 6, {_NORM}, v[:2], {_ROPE}, {_ROPE}, \
t, [4, 0], [[1, 2], [3, -4], [5, 6]], [0] * 3, v[None, None, 2:], np.full(6, 0.01, v.dtype), \
np.full(3, 0.01, v.dtype), 1.0, 1.0, 0.0)[0], t""",
}
