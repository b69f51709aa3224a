"""Small programs as JAX's users write them: a Python loop that calls one compiled step."""

from collections.abc import Callable
from typing import Any

from workload import Namespace, Run, normal, workload

Step = Callable[..., tuple[Any, ...]]


class Loop:
    def __init__(self, step: Step, state: tuple[Any, ...], *constants: Any) -> None:
        self.step, self.state, self.constants = step, state, constants

    def first(self) -> Any:
        return self.step(*self.state, *self.constants)[0]

    def __call__(self) -> Any:
        state = self.state
        for _ in range(1000):
            state = self.step(*state, *self.constants)
        return state[0]


@workload("steps", rtol=1e-7)
def tiny_network_steps(np: Namespace, jit: Callable[[Step], Step]) -> Run:
    def step(w1: Any, w2: Any, bias: Any, x: Any, targets: Any) -> tuple[Any, ...]:
        hidden = np.maximum(x @ w1 + bias, 0)
        logits = hidden @ w2
        p = np.exp(logits - logits.max(axis=1, keepdims=True))
        p = p / p.sum(axis=1, keepdims=True) - targets
        back = (p @ w2.T) * (hidden > 0)
        return w1 - 0.01 * x.T @ back, w2 - 0.01 * hidden.T @ p, bias - 0.01 * back.sum(axis=0)

    state = 0.3 * normal(np, 8, 16, seed=1), 0.3 * normal(np, 16, 4, seed=2), np.zeros(16)
    return Loop(jit(step), state, normal(np, 16, 8), np.eye(4)[np.arange(16) % 4])
