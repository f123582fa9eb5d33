"""Posterior draws as plain arrays, and everything that is predicted from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.glm.convergence import FEWEST_DRAWS, diagnose
from bayesdr.glm.families import FAMILIES, Classes, Family, Normal, Survival
from bayesdr.samples.target import Target

HIGHEST_RHAT = 1.01
LOWEST_ESS = 400


@dataclass(frozen=True, eq=False)
class Posterior:
    """A fitted GLM. Below, S is the number of draws in all chains, T of samples, H of classes.

    Attributes
    ----------
    family : a key of `FAMILIES`.
    draws, stats, log_prior : variables, sampler statistics and log priors, chains × draws × ….
    constants : what the family took from the training data, such as the intervals of time.
    dims : the names of the further axes of each variable and constant.
    """

    family: str
    draws: dict[str, Array]
    stats: dict[str, Array]
    log_prior: dict[str, Array]
    constants: dict[str, Array]
    dims: dict[str, tuple[str, ...]]

    def flat(self, name: str) -> Array:
        """A variable's draws with the chains joined: S × …."""
        chains, draws, *shape = self.draws[name].shape
        return self.draws[name].reshape(chains * draws, *shape)

    def thin(self, n: int) -> Self:
        """About `n` draws, evenly spaced in each chain; all of them if there are no more."""
        chains, draws = self.draws["intercept"].shape[:2]
        each = int(np.clip(np.ceil(n / chains), 1, draws))
        kept = np.arange(each) * draws // each
        parts: dict[str, Any] = {
            part: {name: values[:, kept] for name, values in getattr(self, part).items()}
            for part in ("draws", "stats", "log_prior")
        }
        return replace(self, **parts)

    def eta(self, terms: Array, covariates: Array | None = None) -> Array:
        """The linear predictor: S × T, or S × T × H for softmax."""
        covariates = np.empty((len(terms), 0)) if covariates is None else covariates
        eta = np.repeat(self.flat("intercept")[:, None], len(terms), axis=1)
        for name, columns in ("gamma", terms), ("beta", covariates):
            slopes = self.flat(name)
            if columns.shape[:2] != (len(terms), slopes.shape[1]):
                raise ValueError(
                    f"Expected {len(terms)} samples × {slopes.shape[1]} {self.dims[name][0]}s, "
                    f"not an array of shape {columns.shape}."
                )
            if columns.size:
                eta += (
                    columns @ slopes if slopes.ndim == 3 else np.tensordot(slopes, columns, (1, 1))
                )
        return eta

    def log_density(self, eta: Array, target: Target) -> Array:
        """Each response's log density, unweighted, or log survival if it is censored: S × T."""
        return self._as(Family).log_density(eta, target, self._values)

    def simulate(self, eta: Array, rng: np.random.Generator) -> Array:
        """Predictive draws of class codes, values or uncensored times: S × T."""
        return self._as(Family).simulate(eta, rng, self._values)

    def log_proba(self, eta: Array) -> Array:
        """Log class probabilities: S × T × H, for two classes too."""
        return self._as(Classes).log_proba(eta)

    def sigma(self, eta: Array) -> Array:
        """The residual standard deviation: S × T."""
        return self._as(Normal).sigma(eta, self._values)

    def survival(self, eta: Array, times: Any) -> Array:
        """The probability of no event by each time: S × T × times."""
        hazard = self._as(Survival).cumulative_hazard(np.atleast_1d(times), self._values)
        return np.exp(-np.exp(eta)[..., None] * hazard[:, None])

    def median_time(self, eta: Array) -> Array:
        """When survival falls to a half: S × T. The last interval's hazard goes on for ever."""
        return self._as(Survival).time_at(np.log(2) * np.exp(-eta), self._values)

    def diagnostics(self) -> dict[str, float]:
        """The worst R-hat and effective sample sizes of any variable, and the divergences."""
        return dict(self._diagnostics)

    def problems(self) -> list[str]:
        """Reasons not to trust the draws, in plain words."""
        found, problems = self._diagnostics, []
        if found["divergences"]:
            problems.append(
                f"{found['divergences']} of {self.stats['diverging'].size} draws diverged, so the "
                "sampler may have missed part of the posterior. Try fewer terms or a tighter prior."
            )
        if found["max_rhat"] > HIGHEST_RHAT:
            problems.append(
                f"The chains disagree (R-hat {found['max_rhat']:.3f}, above {HIGHEST_RHAT}), so "
                "estimates may change from run to run. Take more draws."
            )
        ess = min(found["min_ess_bulk"], found["min_ess_tail"])
        if ess < LOWEST_ESS:
            problems.append(
                f"The draws are worth only {ess:.0f} independent ones (fewer than {LOWEST_ESS}), "
                "so the ends of intervals are imprecise. Take more draws."
            )
        return problems

    @property
    def _values(self) -> dict[str, Array]:
        return {name: self.flat(name) for name in self.draws} | self.constants

    @cached_property
    def _diagnostics(self) -> dict[str, float]:
        chains, draws = self.stats["diverging"].shape
        rows = np.concatenate(
            [self.flat(name).reshape(chains * draws, -1).T for name in self.draws]
        )
        rows = rows[np.ptp(rows, axis=1) > 1e-12 * np.abs(rows[:, 0])]  # a lone weight is always 1
        rhat, bulk, tail = np.array([[np.inf], [0], [0]])
        if draws >= FEWEST_DRAWS and len(rows):
            rhat, bulk, tail = diagnose(rows.reshape(-1, chains, draws))
        return {
            "max_rhat": float(rhat.max()),
            "min_ess_bulk": float(bulk.min()),
            "min_ess_tail": float(tail.min()),
            "divergences": int(self.stats["diverging"].sum()),
        }

    def _as[F](self, kind: type[F]) -> F:
        family = FAMILIES[self.family]
        if not isinstance(family, kind):
            raise ValueError(f"This prediction is not defined for the {self.family} family.")
        return family
