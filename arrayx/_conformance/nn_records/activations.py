"""Records of the activation functions."""

RECORDS = {"nn.relu": "f(a)"}
