"""Records of activations without a kink."""

RECORDS = {
    "Sigmoid SiLU": "C f(a)",
    "InplaceSiLU GeLU GeluExt SoftplusExt MishExt": "f(a)",
    "Logit": "f(p); f(p, 0.4)",
    "LogSigmoid": "f(a)[0]",
    "SigmoidGrad SiLUGrad GeluGradExt SoftplusGradExt MishGradExt LogitGrad": "f(a, p)",
    "GeLUGrad LogSigmoidGrad": "f(b, a, a)",
}
