"""Posterior draws as plain arrays, and everything that is predicted from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import advice
from bayesdr.glm.components import Component, Inputs
from bayesdr.glm.convergence import FEWEST_DRAWS, diagnose
from bayesdr.glm.family import Family, checked_data
from bayesdr.samples.target import Target

HIGHEST_RHAT = 1.01
LOWEST_ESS = 400
BY_DRAW = ("draws", "stats", "log_prior")


@dataclass(frozen=True, eq=False)
class Posterior:
    """A fitted GLM. Below, S is the number of draws in all chains, T of samples, H of classes.

    Attributes
    ----------
    family, components : the likelihood, and the summands of η as they were learned.
    draws, stats, log_prior : variables, sampler statistics and log priors, chains × draws × ….
        Variables named ``*_raw`` are only the sampler's coordinates, from which others follow.
    constants : what the family took from the training data, such as the intervals of time.
    dims : the names of the further axes of each variable and constant.
    """

    family: Family
    components: list[Component]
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
        return self.take(np.arange(each) * draws // each)

    def take(self, kept: Array | slice) -> Self:
        """The same draws of each chain."""
        parts: dict[str, Any] = {
            part: {name: values[:, kept] for name, values in getattr(self, part).items()}
            for part in BY_DRAW
        }
        return replace(self, **parts)

    def followed_by(self, other: Self) -> Self:
        """Each chain, continued by a chain of another run."""
        parts: dict[str, Any] = {
            part: {
                name: np.concatenate([values, getattr(other, part)[name]], axis=1)
                for name, values in getattr(self, part).items()
            }
            for part in BY_DRAW
        }
        return replace(self, **parts)

    @cached_property
    def values(self) -> dict[str, Array]:
        """Every variable with the chains joined, and the constants, as a family takes them."""
        return {name: self.flat(name) for name in self.draws} | self.constants

    def eta(self, inputs: Inputs) -> Array:
        """The linear predictor: S × T, or S × T × H if each class has its own."""
        draws, *classes = self.values["intercept"].shape
        eta = np.zeros((draws, len(inputs), *classes))
        data = checked_data(component.data(inputs) for component in self.components)
        arrays = {name: values for name, (_, values) in data.items()}
        for component in self.components:
            if component.evaluates_itself:
                eta += component.evaluate(self.values, arrays)
            elif inputs:
                from bayesdr.glm.definition import evaluate_summand

                constants = {name: (self.dims[name], x) for name, x in self.constants.items()}
                eta += evaluate_summand(component, self.components, data | constants, self.values)
        return eta

    def log_density(self, eta: Array, target: Target) -> Array:
        """Each response's log density, unweighted, or log survival if it is censored: S × T."""
        return self.family.log_density(eta, target, self.values)

    def simulate(self, eta: Array, rng: np.random.Generator) -> Array:
        """Predictive draws of class codes, values or uncensored times: S × T."""
        return self.family.simulate(eta, rng, self.values)

    def diagnostics(self) -> dict[str, float]:
        """The worst R-hat and effective sample sizes of any variable, and the divergences."""
        return dict(self._diagnostics)

    def problems(self) -> list[str]:
        """Reasons not to trust the draws, in plain words."""
        found, problems = self._diagnostics, []
        more = advice("Take more draws.", "Take more --draws.")
        if found["divergences"]:
            problems.append(
                f"{found['divergences']} of {self.stats['diverging'].size} draws diverged, so the "
                "sampler may have missed part of the posterior. Try fewer terms or a tighter prior."
            )
        if found["max_rhat"] > HIGHEST_RHAT:
            problems.append(
                f"The chains disagree (R-hat {found['max_rhat']:.3f}, above {HIGHEST_RHAT}), so "
                f"estimates may change from run to run. {more}"
            )
        ess = min(found["min_ess_bulk"], found["min_ess_tail"])
        if ess < LOWEST_ESS:
            problems.append(
                f"The draws are worth only {ess:.0f} independent ones (fewer than {LOWEST_ESS}), "
                f"so the ends of intervals are imprecise. {more}"
            )
        return problems

    @cached_property
    def _diagnostics(self) -> dict[str, float]:
        chains, draws = self.stats["diverging"].shape
        names = [name for name in self.draws if not name.endswith("_raw")]
        rows = np.concatenate([self.flat(name).reshape(chains * draws, -1).T for name in names])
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
