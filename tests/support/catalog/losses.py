from ._entries import integers, maps, normal, uniform

X, Y, P, W = normal(3, 4), normal(3, 4, seed=1), uniform(3, 4), uniform(4)


def same(operators, call, backward, **samples):
    maps(
        operators,
        f"nn.{call}",
        f"F.{call}",
        backward=backward,
        constant="weight pos signs",
        **samples,
    )


same("L1LossExt", "l1_loss(x, y)", "L1LossBackwardExt", x=X, y=Y)
same("MSELossExt", "mse_loss(x, y)", "MSELossGradExt", x=X, y=Y)
same("SmoothL1Loss", "smooth_l1_loss(x, y, beta=0.7)", "SmoothL1LossGrad", x=X, y=Y)
same("SoftMarginLoss", "soft_margin_loss(x, signs)", "SoftMarginLossGrad", x=X, signs=Y / abs(Y))
same("KLDiv", "kl_div(x, y, reduction='batchmean', log_target=False)", "KLDivGrad", x=X, y=P)
same(
    "BinaryCrossEntropy",
    "binary_cross_entropy(x, y, weight)",
    "BinaryCrossEntropyGrad",
    x=P,
    y=uniform(3, 4, seed=1),
    weight=W,
)
same(
    "BCEWithLogitsLoss",
    "binary_cross_entropy_with_logits(x, y, weight, pos_weight=pos)",
    "BinaryCrossEntropyWithLogitsBackward",
    x=X,
    y=P,
    weight=W,
    pos=uniform(4, seed=1),
)
for name, x, labels in (
    ("NLLLoss", X, integers(4, 3)),
    ("NLLLoss2d", normal(2, 4, 3, 2), integers(4, 2, 3, 2)),
):
    call = "nll_loss(x, labels, weight, ignore_index=1)"
    same(name, call, f"{name}Grad", x=x, labels=labels, weight=W)
maps(
    "CrossEntropyLoss",
    "nn.cross_entropy(x, labels, weight, label_smoothing=0.1), nn.log_softmax(x, 1)",
    "F.cross_entropy(x, labels, weight, label_smoothing=0.1), F.log_softmax(x, 1)",
    backward="CrossEntropyLossGrad",
    constant="weight",
    x=X,
    labels=integers(4, 3),
    weight=W,
)
