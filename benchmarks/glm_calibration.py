"""Do the GLMs' 90% intervals cover at their rate, and how fast do they sample?

python benchmarks/glm_calibration.py [repeats]
"""

import sys
import time
from dataclasses import replace
from typing import Any

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.glm import GLM, Inputs, Posterior, RandomIntercept, priors
from bayesdr.responses import FAMILIES, as_target
from bayesdr.samples.target import Target

RUN: dict[str, Any] = {"draws": 400, "chains": 1, "tune": 200}
PARTS = {"ordinal": "cumulative", "student_t": "student_t", "random intercept": "logit"}
TIMES = {
    "Weibull, shape 0.6": lambda rng, n: rng.weibull(0.6, n),
    "Weibull, shape 3": lambda rng, n: rng.weibull(3, n),
    "log-normal": lambda rng, n: rng.lognormal(0, 1, n),
}


def correlated(rng: np.random.Generator, *shape: int) -> Array:
    """Standardised terms whose correlations are about 0.7."""
    terms = rng.normal(size=(shape[0], 1, *shape[2:])) + 0.65 * rng.normal(size=shape)
    return (terms - terms.mean(axis=0)) / terms.std(axis=0)


def respond(family: str, eta: Array, rng: np.random.Generator, **truth: Any) -> Target:
    """A response with the given linear predictor, drawn without bayesdr's formulas."""
    n = len(eta)
    if family == "survival":
        event, end = rng.exponential(np.exp(-eta)) ** (1 / 1.5), rng.exponential(3, n)
        return as_target(np.minimum(event, end), event=event < end)
    if family == "student_t":
        return as_target(eta + rng.standard_t(truth.get("nu", 3), n))
    if family.startswith("normal"):
        slope = 0.3 if family == "normal_varying" else 0
        return as_target(rng.normal(eta, np.exp(slope * (eta - eta.mean()) / eta.std())))
    if family == "softmax":
        y, n_classes = (eta + rng.gumbel(size=eta.shape)).argmax(axis=1), eta.shape[1]
    else:
        cuts = truth.get("cutpoint", [-1.5, 0, 1.5] if family == "cumulative" else [0])
        noise = rng.normal(size=n) if family == "probit" else rng.logistic(size=n)
        y, n_classes = np.searchsorted(cuts, eta + noise), len(cuts) + 1
    # Built so, the target keeps a class that no sample happens to have.
    return replace(as_target(np.arange(n) % n_classes, "classes"), y=y)


def covers(draws: Array, truth: Array) -> float:
    low, high = np.quantile(draws, [0.05, 0.95], axis=0)
    return float(np.mean((low <= truth) & (truth <= high)))


def mean_and_error(values: Any) -> str:
    return f"{np.mean(values):.3f} ± {np.std(values) / np.sqrt(len(values)):.3f}"


def gamma_coverage(family: str, prior: priors.Prior, seed: int) -> float:
    """Draw γ from the prior and y from the GLM, and see whether the intervals hold γ."""
    rng = np.random.default_rng(seed)
    terms = correlated(rng, 80, 4, *([3] if family == "softmax" else []))
    if isinstance(prior, priors.Stacking):
        share = np.exp(rng.normal(0, prior.spread, 4))
        scale = prior.scale / 25 if rng.random() < prior.spike else prior.scale
        gamma = scale * abs(rng.standard_t(prior.nu)) * share / share.sum()
    else:
        gamma = rng.normal(0, prior.parameters()["scale"], 4)
    eta = np.tensordot(gamma, terms, (0, 1)) + rng.normal(0, 0.5, terms.shape[2:])
    posterior = GLM(FAMILIES[family], prior, terms, respond(family, eta, rng)).sample(
        seed=seed, **RUN
    )
    return covers(posterior.flat("gamma"), gamma)


def part_coverage(part: str, seed: int) -> dict[str, float]:
    """Draw the variables of one of `PARTS` from their priors, and see whether intervals hold them.

    The random intercept has six sites of unequal size, and is also asked for η at a new site.
    """
    rng = np.random.default_rng(seed)
    terms, family, cohorts = correlated(rng, 80, 2), PARTS[part], None
    truth: dict[str, Any] = {"gamma": rng.normal(0, 1, 2)}
    eta = terms @ truth["gamma"] + rng.normal(0, 1)
    if part == "ordinal":
        cuts = np.append(0, rng.lognormal(0.5, 1, 2).cumsum())
        truth["cutpoint"] = cuts - cuts.mean()
    elif part == "student_t":
        truth |= {"nu": 2 + rng.gamma(2, 10), "sigma": 1.0}
    else:
        cohorts = np.repeat(np.arange(6), [4, 6, 10, 15, 20, 25])
        truth["cohort_sd"] = abs(rng.normal())
        truth["cohort_effect"] = rng.normal(0, truth["cohort_sd"], 6)
        level, eta = eta[0], eta + truth["cohort_effect"][cohorts]
    target = respond(family, eta, rng, **truth)
    inputs = Inputs(terms, target.covariates, cohorts=cohorts)
    components = [] if cohorts is None else [RandomIntercept()]
    glm = GLM(FAMILIES[family], priors.Normal(1), inputs, target, components)
    posterior = glm.sample(seed=seed, **RUN)
    found = {name: covers(posterior.flat(name), value) for name, value in truth.items()}
    if cohorts is not None:
        elsewhere = posterior.eta(Inputs(terms[:1], target.covariates[:1]))
        found["η at a new site"] = covers(elsewhere, level + rng.normal(0, truth["cohort_sd"], 50))
    return found


def band_coverage(baseline: str, seed: int) -> tuple[float, float]:
    """Coverage and mean error of survival curves, at the baseline's 10th to 90th percentiles."""
    rng = np.random.default_rng(seed)
    reference = np.sort(TIMES[baseline](np.random.default_rng(0), 200_000))
    terms, levels = correlated(rng, 150, 1), np.array([0.1, 0.3, 0.5, 0.7, 0.9])
    risk = np.exp(0.7 * terms[:, 0])
    share = 1 - rng.random(150) ** (1 / risk)
    event = reference[(share * (len(reference) - 1)).astype(int)]
    end = rng.uniform(0, 2 * np.quantile(reference, 0.9), 150)
    target = as_target(np.minimum(event, end), event=event < end)
    glm = GLM(FAMILIES["survival"], "stacking", terms, target)
    posterior = glm.sample(seed=seed, **RUN)
    curves = glm.family.survival(
        posterior.eta(glm.inputs), np.quantile(reference, levels), posterior.values
    )
    truth = (1 - levels) ** risk[:, None]
    return covers(curves, truth), float(np.abs(curves.mean(axis=0) - truth).mean())


def timed(family: str, *shape: int) -> tuple[float, Posterior]:
    rng = np.random.default_rng(0)
    terms = correlated(rng, *shape)
    glm = GLM(FAMILIES[family], "stacking", terms, respond(family, 2 * terms.mean(axis=1), rng))
    glm.program()
    start = time.process_time()
    posterior = glm.sample()
    return time.process_time() - start, posterior


def main(repeats: int = 100) -> None:
    print("| Family | Stacking() | Normal(1) |\n|---|---|---|")
    for family in FAMILIES:
        cells = [
            mean_and_error([gamma_coverage(family, prior, seed) for seed in range(repeats)])
            for prior in (priors.Stacking(), priors.Normal(1))
        ]
        print(f"| `{family}` | {' | '.join(cells)} |")

    print("\n| Part | Variable | Coverage |\n|---|---|---|")
    for part in PARTS:
        runs = [part_coverage(part, seed) for seed in range(3 * repeats)]
        for name in runs[0]:
            print(f"| {part} | {name} | {mean_and_error([run[name] for run in runs])} |")

    print("\n| True baseline | Coverage | Mean error of the curve |\n|---|---|---|")
    for baseline in TIMES:
        covered, error = np.transpose([band_coverage(baseline, seed) for seed in range(repeats)])
        print(f"| {baseline} | {mean_and_error(covered)} | {error.mean():.3f} |")

    print("\n| Family | Samples × terms (× classes) | CPU seconds | Least ESS |\n|---|---|---|---|")
    for family, shape in [
        ("logit", (77, 8)),
        ("normal", (77, 8)),
        ("survival", (144, 6)),
        ("softmax", (61, 6, 8)),
        ("logit", (1000, 8)),
        ("logit", (20_000, 8)),
        ("softmax", (300, 6, 3)),
        ("softmax", (300, 6, 30)),
    ]:
        seconds, posterior = timed(family, *shape)
        ess = min(posterior.diagnostics()[f"min_ess_{part}"] for part in ("bulk", "tail"))
        print(f"| `{family}` | {' × '.join(map(str, shape))} | {seconds:.2f} | {ess:.0f} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
