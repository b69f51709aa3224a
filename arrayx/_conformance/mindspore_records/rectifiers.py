"""Records of activations that have a kink or a jump."""

RECORDS = {
    "ReLU InplaceReLU Hardtanh InplaceHardtanh HShrink SoftShrink LeakyReLUExt SeLUExt": "f(a)",
    "HSigmoid HSwish": "f(3 * a)",
    "Elu EluExt InplaceElu CeLU": "f(a, 2.0)",
    "Threshold InplaceThreshold": "f(a, 0.2, 3)",
    "ReluGrad HardtanhGrad HShrinkGrad SoftShrinkGrad LeakyReLUGradExt SeluGrad": "f(b, a)",
    "HSigmoidGrad HSwishGrad": "f(b, 3 * a)",
    "EluGradExt": "f(b, a); f(b, a, 3.0, True)",
    "ThresholdGrad": "f(b, a, 0.2)",
    "PReLU": "f(a, v)",
    "PReLUGrad": "f(b, a, v)",
}
