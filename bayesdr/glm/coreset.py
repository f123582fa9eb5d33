"""A few hundred weighted samples that have the likelihood of many thousands.

Over the region that the posterior occupies, each sample's log likelihood is nearly a quadratic in
the few parameters. So the sum over all samples lies, all but exactly, in the span of a few hundred
of them, and NUTS can work on those alone.

References
----------
Campbell and Broderick (2019). Automated scalable Bayesian inference via Hilbert coresets. Journal
of Machine Learning Research 20(15).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr.glm.components import Inputs
from bayesdr.glm.posterior import Posterior
from bayesdr.samples.target import Target

FEWEST_SAMPLES = 1200  # with fewer, finding a coreset takes as long as it saves
N_FIRST, N_CANDIDATES = 500, 1500
N_DRAWS = 300
MOST_ROUNDS = 5
MOST_STEPS = 30_000  # of least squares; SciPy's default is too few where classes nearly separate
# An error of deviation e in the log likelihood moves no posterior mean by more than about e
# posterior deviations. This is the Monte Carlo error of 1,000 independent draws.
TOLERANCE = 0.03
CELLS_AT_ONCE = 500_000


@dataclass(frozen=True)
class Coreset:
    """Rows of the data, and the weights of their log likelihoods."""

    rows: Array
    weights: Array


def find_coreset(
    pilot: Callable[[Coreset], Posterior], inputs: Inputs, target: Target, seed: int
) -> Coreset | None:
    """A coreset within the tolerance at fresh draws from its own posterior; None if none is found.

    `pilot` makes a short run. The first is on a random subset, whose posterior is wide. Each next
    one is on the weights that best reproduce the whole likelihood at the draws of the last.
    """
    from scipy.optimize import nnls

    rng = np.random.default_rng([seed, 5])
    rows = rng.choice(len(target), N_FIRST, replace=False)
    coreset = Coreset(rows, target.weights[rows])
    for _ in range(MOST_ROUNDS):
        each = _centred_log_likelihoods(pilot(coreset).thin(N_DRAWS), inputs, target)
        if not np.isfinite(each).all():
            return None
        whole = each @ target.weights
        if np.std(each[:, coreset.rows] @ coreset.weights - whole) < TOLERANCE:
            return coreset
        # Candidates are drawn in proportion to how much they move the likelihood.
        size = np.sqrt(np.einsum("ds,ds->s", each, each)) + 1e-12
        chance = size * target.weights / (size @ target.weights)
        rows = rng.choice(len(target), N_CANDIDATES, replace=False, p=chance)
        try:
            weights = nnls(each[:, rows] / size[rows], whole, maxiter=MOST_STEPS)[0] / size[rows]
        except RuntimeError:  # out of steps; the next round has other candidates
            continue
        coreset = Coreset(rows[weights > 0], weights[weights > 0])
    return None


def _centred_log_likelihoods(posterior: Posterior, inputs: Inputs, target: Target) -> Array:
    """Draws × samples, less each sample's mean."""
    n_draws, step = len(posterior.flat("intercept")), max(CELLS_AT_ONCE // len(target), 1)
    each = np.empty((n_draws, len(target)))
    for start in range(0, n_draws, step):
        some = posterior.take(slice(start, start + step))
        each[start : start + step] = some.log_density(some.eta(inputs), target)
    each -= each.mean(axis=0)
    return each
