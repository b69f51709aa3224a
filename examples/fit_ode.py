"""Fits a predator-prey model to noisy counts, with SciPy's optimiser and arrayx's gradient."""

from typing import Any

import scipy.optimize

import arrayx as np

TRUE_RATES = np.array([1.1, 0.4, 0.1, 0.4])
STEPS, DT = 150, 0.1


def simulate(rates: Any) -> Any:
    """Prey and predator numbers over time, by the Runge-Kutta method."""
    births, hunting, feeding, deaths = rates

    def slope(state: Any) -> Any:
        prey, predators = state
        return state * np.array([births - hunting * predators, feeding * prey - deaths])

    path = np.empty((STEPS, 2))
    path[0] = 6.0, 2.0
    for step in range(1, STEPS):
        state = path[step - 1]
        k1 = slope(state)
        k2 = slope(state + DT / 2 * k1)
        k3 = slope(state + DT / 2 * k2)
        k4 = slope(state + DT * k3)
        path[step] = state + DT / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return path


def misfit(log_rates: Any, counts: Any) -> Any:
    return np.mean(np.log(simulate(np.exp(log_rates)) / counts) ** 2)


def main() -> None:
    counts = simulate(TRUE_RATES) * np.random.default_rng(0).lognormal(0, 0.05, (STEPS, 2))
    guess = np.log([1.0, 0.5, 0.15, 0.5])
    fit = scipy.optimize.minimize(np.value_and_grad(misfit), guess, args=(counts,), jac=True)
    print("true rates:  ", TRUE_RATES)
    print("fitted rates:", np.exp(fit.x).round(3), f"after {fit.nfev} gradients")


if __name__ == "__main__":
    main()
