"""Moving tokens to their experts and back."""

from ._declaring import F, array, cases, normal, refuses, torch, uniform

SAMPLES = {
    "tokens": normal(3, 4),
    "experts": array([[2, 0], [1, 2], [2, 1]], "i8"),
    "rows": normal(6, 4),
    "places": array([4, 0, 5, 2, 1, 3], "i4"),
    "probs": uniform(3, 2),
}


def permute(tokens, indices, count, is_padded):
    if is_padded:
        return tokens[indices.ravel()][: count or None], indices.ravel().int()
    order = indices.ravel().argsort(stable=True)
    copies = tokens.repeat_interleave(indices.numel() // len(tokens), 0)
    return copies[order][: count or None], order.argsort().int()


def unpermute(rows, places, probs, is_padded, shape):
    if is_padded:
        weighted = rows if probs is None else rows * probs.reshape(-1, 1)
        return rows.new_zeros(shape).index_add(0, places.ravel(), weighted)
    copies = F.pad(rows, (0, 0, 0, len(places) - len(rows)))[places]
    if probs is None:
        return copies
    return (copies.unflatten(0, probs.shape) * probs[..., None]).sum(1).to(rows.dtype)


def permute_grad(dy, places, k, _):
    """Each choice's place among the copies serves as its expert."""
    tokens = dy.new_zeros(len(places) // k, dy.shape[1])
    forward = lambda x: permute(x, places.reshape(-1, k), len(dy), False)[0]  # noqa: E731
    return torch.func.vjp(forward, tokens)[1](dy)[0]


def unpermute_grad(rows, dy, places, probs, *padding):
    if probs is None:
        pull = torch.func.vjp(lambda x: unpermute(x, places, None, *padding), rows)[1]
        return *pull(dy), rows.new_zeros(())
    pull = torch.func.vjp(lambda x, p: unpermute(x, places, p, *padding), rows, probs)[1]
    return tuple(gradient.to(rows.dtype) for gradient in pull(dy))


cases(
    "MoeTokenPermute",
    """f(tokens, experts); f(tokens, experts, 4); f(tokens, experts, 0); f(tokens, experts, 20)
    f(tokens.astype(bfloat16), array([7, 0, 7], 'i4')); f(tokens, experts.T, padded_mode=True)""",
    pytorch=permute,
    **SAMPLES,
)
cases(
    "MoeTokenPermuteGrad",
    "f(rows, places, 2); f(rows, places); f(rows[:4], places, 3); f(rows.astype('f2'), places, 2)",
    pytorch=permute_grad,
    **SAMPLES,
)
cases(
    "MoeTokenUnpermute InnerMoeTokenUnpermute",
    """f(rows, places, probs); f(rows, places); f(rows[:4], places, probs, False, (3, 4))
    f(rows.astype(bfloat16), places, probs)
    f(rows, experts.T, probs.T, True, (4, 4)); f(rows, experts.ravel(), None, True, (3, 4))""",
    pytorch=unpermute,
    **SAMPLES,
)
cases(
    "MoeTokenUnpermuteGrad",
    """f(rows, tokens, places, probs); f(rows, rows**2, places); f(rows[:4], tokens, places, probs)
    f(rows.astype('f2'), tokens.astype('f2'), places, probs)
    f(rows, tokens, experts.T, probs.T, True, (3, 4))""",
    pytorch=unpermute_grad,
    **SAMPLES,
)
refuses("MoeTokenPermute", "indices", "f(rows, experts); f(tokens, places, None, True)", **SAMPLES)
refuses("MoeTokenPermute", "num_out_tokens", "f(tokens, experts, -1)", **SAMPLES)
refuses("MoeTokenPermuteGrad", "padded_mode", "f(rows, places, 2, True)", **SAMPLES)
refuses("MoeTokenPermuteGrad", "num_topk", "f(rows, places, 4)", **SAMPLES)
refuses(
    "MoeTokenUnpermute",
    "sorted_indices",
    "f(rows, places + 1); f(rows, places - 1); f(rows, places, probs[:2])",
    **SAMPLES,
)
refuses(
    "MoeTokenUnpermute",
    "restore_shape",
    "f(rows, places, None, True); f(rows, places, probs, False, (6, 4))",
    **SAMPLES,
)
