"""The step that Adam's variants share."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...core.rows import ax


class Adam(NamedTuple):
    lr: float
    beta1: float
    beta2: float
    epsilon: float
    decay: float = 0.0
    beta1_power: float = 0.0
    """`beta1` to the number of this step, from 1. With 0, the bias is not corrected."""
    beta2_power: float = 0.0

    def step(self, var: Any, grad: Any, m: Any, v: Any, max_v: Any = None) -> list[Any]:
        """The new `var`, `m` and `v`, and for AMSGrad the new `max_v`."""
        if not (self.beta1_power < 1 and self.beta2_power < 1):
            raise ValueError(
                "the powers of beta1 and beta2 must be less than 1, "
                f"not {self.beta1_power} and {self.beta2_power}"
            )
        m = self.beta1 * m + (1 - self.beta1) * grad
        v = self.beta2 * v + (1 - self.beta2) * grad * grad
        squares = [v] if max_v is None else [v, ax.maximum(max_v, v)]
        root = ax.sqrt(squares[-1] / (1 - self.beta2_power))
        move = m / (1 - self.beta1_power) / (root + self.epsilon)
        return [var - self.lr * (move + self.decay * var), m, *squares]
