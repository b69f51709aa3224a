"""Records of the dense layers, norms, embeddings, dropouts, attention and losses."""

_RNG = "rng=np.random.default_rng(0)"

_RECORDS = {
    "linear": "f(t, a, u)",
    "dense": "f(t, a, u)",
    "bilinear": "f(m, a, t)",
    "normalize": "f(a)",
    "cosine_similarity": "f(a, v)",
    "pairwise_distance": "f(a, v, 3)",
    "pdist": "f(a)",
    "batch_norm": "f(t, None, None, u, training=True); f(a, [0, 1, 0, 1], [1, 2, 3, 4], v)",
    "instance_norm": "f(t)",
    "group_norm": "f(t.mT, 2, v)",
    "layer_norm": "f(a, 4, v, w)",
    "normalized": "f(a, v, w, norm=((-1,), 1e-5, 1, True))",
    "normalized_by": "f(a, v, w, np.full(4, 0.5, a.dtype), np.full(4, 2, a.dtype), eps=1e-5)",
    "rotation": "f(a, v, b, interleaved=False); f(a, v, b, interleaved=True)",
    "rotation_pullback": "f(a, v, b, interleaved=False); f(a, v, b, interleaved=True)",
    "label_entropy": "f(a, np.array([[3], [1], [0]]), ignored=1, mode='mean')",
    "label_entropy_pullback": "f(b[:, :1], a, np.array([[3], [1], [0]]), 1, 'none')",
    "lookup": "f(a, rows)",
    "lookup_pullback": "f(a, np.array([1, 4, 1]), 5)",
    "normalization": "f(a, v, w, norm=((-1,), 1e-5, 1, True))[0]",
    "normalization_pullback": "f(b, a, v, w, norm=((-1,), 1e-2, 2, False))",
    "rms_norm": "f(a, 4, v, 1e-6)",
    "local_response_norm": "f(t, 2, 0.5)",
    "batch_norm_stats": "f(t, 1e-5)",
    "batch_norm_gather_stats_with_counts": "f(a, a, p, None, None, 0.1, 1e-5, [2, 3, 4])",
    "batch_norm_elemt": "f(a, v, v, v, q)",
    "batch_norm_backward_reduce": "f(a, a, v, q)",
    "batch_norm_backward_elemt": "f(a, a, v, q, None, v, q, [3])",
    "embedding": "f(rows, a)",
    "embedding_bag": "f(rows[0], a, [0, 1, 1]); f(rows, a, mode='max')",
    "one_hot": "f(rows, 4) * v",
    "dropout": f"f(a, 0.3, {_RNG})",
    "masked": """f(a * 1.0, mask, fill=None, shift=0, factor=1.1)
        f(t * 1.0, mask, fill=-1.7, shift=0.3, factor=1.1)""",
    "dropout1d": f"f(t, 0.3, {_RNG})",
    "dropout2d": f"f(t[None], 0.3, {_RNG})",
    "dropout3d": f"f(t[..., None], 0.3, {_RNG})",
    "alpha_dropout": f"f(a, 0.3, True, {_RNG})",
    "feature_alpha_dropout": f"f(t, 0.3, True, {_RNG})",
    "scaled_dot_product_attention": f"""f(t, a, b, m)
        f(t, t, t, mask[:, :3], 0.3, True, {_RNG})""",
    "multi_head_attention_forward": (
        "f(a, b, b, 4, 2, np.concatenate([a, b, p, a * b]), None, v[None, None], w[None, None],"
        " True, 0, a.T @ b, q, attn_mask=mask[:, :3])"
    ),
    "attend": """f(t, t, t, None, options=(0.5, 0, None))[0]
        f(t, a, b, m, options=(0.5, 1, None))[0]""",
    "attention_output": "f(a, b, b, None, options=(0.5, -1, None))",
    "l1_loss": "f(a, b)",
    "mse_loss": "f(a, b, weight=p)",
    "huber_loss": "f(a, b)",
    "smooth_l1_loss": "f(a, b, reduction='none')",
    "poisson_nll_loss": "f(a, 3 * p, full=True)",
    "gaussian_nll_loss": "f(a, b, p)",
    "nll_loss": "f(a, rows[0, :3], q)",
    "cross_entropy": "f(a, rows[0, 1:], ignore_index=1, label_smoothing=0.1); f(a, p)",
    "linear_cross_entropy": "f(a, b, rows[0, 1:], linear_bias=u)",
    "binary_cross_entropy": "f(p, p[::-1])",
    "binary_cross_entropy_with_logits": "f(a, p, pos_weight=q)",
    "multilabel_soft_margin_loss": "f(a, mask)",
    "kl_div": "f(a, p, reduction='batchmean')",
    "soft_margin_loss": "f(a, 2 * mask - 1)",
    "hinge_embedding_loss": "f(a, 2 * mask - 1)",
    "margin_ranking_loss": "f(a, b, 2 * mask - 1)",
    "cosine_embedding_loss": "f(a, b, [1, -1, 1])",
    "multi_margin_loss": "f(a, [3, 0, 1], 2)",
    "multilabel_margin_loss": "f(v, i)",
    "triplet_margin_loss": "f(a, b, a[::-1] / 2, swap=True)",
    "triplet_margin_with_distance_loss": "f(a, b, a[::-1] / 2)",
    "ctc_loss": "f(a[:2], [1], [2], [1])",
}
RECORDS = {f"nn.{name}": record for name, record in _RECORDS.items()}
RECORDS["nn.attention_pullback"] = (
    "f(a, b, b, None, (terms := np.exp(a @ b.T / 8)) @ b / (total := terms.sum(1)[:, None]),"
    " 0 * total, np.log(total), a, None, options=(1 / 8, None, None))"
)
