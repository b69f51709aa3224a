"""Records of losses with a term for each element."""

RECORDS = {
    "L1LossExt MSELossExt SmoothL1Loss SoftMarginLoss KLDiv BCEWithLogitsLoss": "f(a, p)",
    "BinaryCrossEntropy": "f(p, p[::-1], [1.0, 2.0, 3.0, 4.0])",
    "L1LossBackwardExt MSELossGradExt KLDivGrad BinaryCrossEntropyWithLogitsBackward": "f(s, a, p)",
    "SmoothL1LossGrad SoftMarginLossGrad BinaryCrossEntropyGrad": "f(p, a, s)",
}
