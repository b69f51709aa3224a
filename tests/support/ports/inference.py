"""Fit a Poisson regression by Newton's method and a mixture by EM, and ask how sure they are."""

import numpy as np
from scipy import special


def simulate(count=40, seed=11):
    rng = np.random.default_rng(seed)
    covariates = rng.multivariate_normal([0, 0], [[1, 0.4], [0.4, 0.8]], count)
    design = np.c_[np.ones(count), covariates]
    counts = rng.poisson(np.exp(design @ [0.8, 0.5, -0.3]))
    side = np.where(rng.random(count) < 0.4, -1.5, 1.5)
    return design, counts, covariates + np.outer(side, [1, -1])


def log_posterior(beta, design, counts):
    """A Poisson likelihood, under a Student's t prior with 4 degrees of freedom."""
    rate = np.exp(design @ beta)
    likelihood = np.sum(special.xlogy(counts, rate) - rate - special.gammaln(counts + 1))
    return likelihood - 2.5 * np.log1p(beta**2 / 4).sum()


def fit_poisson(design, counts, steps=5):
    beta = np.linalg.lstsq(design, np.log(counts + 0.5), rcond=None)[0]
    for _ in range(steps):
        rate = np.exp(design.dot(beta))
        information = design.T @ (rate[:, np.newaxis] * design)
        beta += np.linalg.solve(information, design.T @ (counts - rate))
    return beta, np.linalg.inv(information)


def wald_table(beta, covariance):
    error = np.sqrt(np.diag(covariance))
    p = 2 * special.ndtr(-abs(beta / error))
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    scaled = p[order] * len(p) / np.arange(1, len(p) + 1)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]  # Benjamini and Hochberg
    half_width = special.ndtri(0.975) * error
    return np.vstack((beta - half_width, beta + half_width, adjusted.clip(max=1))).T


def bootstrap(design, counts, rng, repeats=6):
    picks = rng.integers(len(counts), size=(repeats, len(counts)))
    fits = np.array([fit_poisson(design[pick], counts[pick], 3)[0] for pick in picks])
    return np.percentile(fits, [10, 90], axis=0), np.cov(fits, rowvar=False)


def metropolis(beta, covariance, design, counts, rng, length=30):
    step = np.linalg.cholesky(covariance * 2.38**2 / beta.size)
    chain = np.zeros((length, beta.size))
    height, accepted = log_posterior(beta, design, counts), 0
    for i in range(length):
        proposal = beta + step @ rng.standard_normal(beta.size)
        proposed = log_posterior(proposal, design, counts)
        if np.log(rng.uniform()) < proposed - height:
            beta, height = proposal, proposed
            accepted += 1
        chain[i] = beta
    return chain, accepted / length


def autocorrelation(series):
    centred = series - np.mean(series)
    lagged = np.correlate(centred, centred, "full")[len(series) - 1 :]
    return lagged / lagged[0]


def log_densities(points, means, covariances):
    factors = np.linalg.cholesky(covariances)
    white = np.linalg.solve(factors, (points - means[:, None]).transpose(0, 2, 1))
    log_volume = np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(1, keepdims=True)
    constant = points.shape[1] * np.log(2 * np.pi)
    return (-0.5 * (np.einsum("kdn,kdn->kn", white, white) + constant) - log_volume).T


def fit_mixture(points, steps=3):
    count, width = points.shape
    _, axes = np.linalg.eigh(np.cov(points.T))
    score = points @ (axes[:, -1] * np.sign(axes[0, -1]))
    shares = np.eye(2)[(score > np.median(score)).astype(int)]
    for _ in range(steps):
        sizes = shares.sum(axis=0)
        means = shares.T @ points / sizes[:, None]
        covariances = np.empty((2, width, width))
        for k in range(2):
            covariances[k] = np.cov(points, rowvar=False, aweights=shares[:, k], ddof=0)
            covariances[k].flat[:: width + 1] += 1e-6
        joint = log_densities(points, means, covariances) + np.log(sizes / count)
        evidence = np.logaddexp.reduce(joint, axis=1)
        shares = np.exp(joint - evidence[:, None])
    return evidence.mean(), means, shares


def main():
    design, counts, points = simulate()
    rng = np.random.default_rng(5)
    beta, covariance = fit_poisson(design, counts)
    interval, spread = bootstrap(design, counts, rng)
    chain, acceptance = metropolis(beta, covariance, design, counts, rng)
    evidence, means, shares = fit_mixture(points)
    fitted = np.exp(design @ beta)
    deviance = 2 * np.sum(special.xlogy(counts, counts / fitted) - (counts - fitted))
    return {
        "wald": wald_table(beta, covariance),
        "goodness of fit": special.gammaincc((len(counts) - len(beta)) / 2, deviance / 2),
        "leverage": (np.linalg.qr(design * np.sqrt(fitted)[:, None])[0] ** 2).sum(1),
        "interval": interval,
        "generalised variance": np.linalg.slogdet(spread).logabsdet,
        "acceptance": acceptance,
        "autocorrelation": np.apply_along_axis(autocorrelation, 0, chain)[:4],
        "evidence": evidence,
        "means": means,
        "sizes": np.bincount(shares.argmax(axis=1)),
        "entropy": special.entr(shares).sum(),
    }
