"""Records of the activation functions."""

_PLAIN = """relu relu6 hardtanh leaky_relu selu sigmoid logsigmoid hardsigmoid hardswish mish
softsign tanh tanhshrink hardshrink softshrink glu"""

RECORDS = {
    **{f"nn.{name}": "f(3 * a)" for name in _PLAIN.split()},
    "nn.threshold": "f(a, 0.2, 3)",
    "nn.prelu": "f(t, u)",
    "nn.rrelu": "f(a, training=True, rng=np.random.default_rng(0))",
    "nn.elu": "f(a, 0.5)",
    "nn.celu": "f(a, 0.5)",
    "nn.silu": "f(a * 2, inplace=True)",
    "nn.gelu": "f(a); f(a, 'tanh')",
    "nn.softplus": "f(a, 2, 1)",
    "nn.activation": "f(a, kind='mish', constants=())",
    "nn.rectified": "f(a)",
    "nn.activation_pullback": "f(a, b, 'elu', (0.5, 2, 1))",
    "nn.softmax_along": "f(t, axis=1, is_log=False); f(a, axis=1, is_log=True)",
    "nn.softmax_pullback": "f(a, p, 1, False); f(a, -p, 0, True)",
    "nn.softmax": "f(t, 1)",
    "nn.softmin": "f(a, -1)",
    "nn.log_softmax": "f(a, -1)",
    "nn.gumbel_softmax": "f(a, 0.7, rng=np.random.default_rng(0))",
}
