"""What both ways of sampling are asked for, and what they return."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from joblib import cpu_count

from bayesdr._util.arrays import Array

# nutpie's statistics under the names that PyMC and ArviZ give them.
STATS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "depth": "tree_depth",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "mean_tree_accept": "acceptance_rate",
}
# A low-rank mass matrix follows collinear terms, but is slow to adapt for many parameters.
MOST_LOW_RANK = 60
# nutpie does not survive a model for which it finds no starting point, so some are tried first.
TRIAL_STARTS = 10
NO_START = (
    "The model's density is zero, flat or undefined wherever sampling might start. Terms, "
    "covariates and the prior should be of about unit scale."
)


@dataclass(frozen=True)
class Settings:
    """The length and care of one run of NUTS. `draws` and `tune` are for each chain.

    The mass matrix corrects only directions whose variance is off by more than a factor `cutoff`.
    """

    draws: int
    chains: int
    tune: int
    target_accept: float
    seed: int
    cutoff: float = 2.0
    attempt: int = 0

    def __post_init__(self) -> None:
        for name in "draws", "chains", "tune":
            count = getattr(self, name)
            if not isinstance(count, Integral) or count < 1:
                raise ValueError(f"{name} must be a positive whole number, not {count!r}.")
            object.__setattr__(self, name, int(count))
        if not 0 < self.target_accept < 1:
            raise ValueError(f"target_accept must be between 0 and 1, not {self.target_accept!r}.")

    def adaptation(self, n_free: int) -> tuple[str, dict[str, float]]:
        """nutpie's kind of mass matrix for so many parameters, and the options of its tuning."""
        options = {"target_accept": self.target_accept}
        if n_free > MOST_LOW_RANK:
            return "diag", options
        return "low_rank", options | {"mass_matrix_eigval_cutoff": self.cutoff}

    @property
    def cores(self) -> int:
        return min(self.chains, cpu_count())

    @property
    def sampler_seed(self) -> int:
        """A number that gives unrelated chains for each `seed` and `attempt`."""
        return int(np.random.SeedSequence(self.seed).generate_state(self.attempt + 1)[-1])


@dataclass(frozen=True)
class Chains:
    """One run. Arrays are chains × draws × their own axes, whose names are in `dims`.

    `draws` has the free and the deterministic variables, and `log_prior` the density of each
    free one.
    """

    draws: dict[str, Array]
    stats: dict[str, Array]
    log_prior: dict[str, Array]
    dims: dict[str, tuple[str, ...]]


def can_start(logp: float, gradient: Array) -> bool:
    """Whether nutpie accepts a point with this log density and gradient as a chain's first."""
    return bool(np.isfinite(logp) and np.isfinite(gradient).all() and gradient.all())
