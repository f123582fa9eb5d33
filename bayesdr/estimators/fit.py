"""The fitted pipeline for one response, on arrays: reduction, terms, GLM, and half-samples."""

from dataclasses import dataclass, field
from math import ceil

import numpy as np
from joblib import effective_n_jobs

from bayesdr._util.arrays import Array, product
from bayesdr._util.tasks import progress, run_tasks
from bayesdr._util.threads import short_calls
from bayesdr.estimators.profile import Profile
from bayesdr.estimators.site import Site
from bayesdr.estimators.terms import Terms
from bayesdr.genes.effects import Effects, gene_effects
from bayesdr.genes.relevance import Resamples, closeness
from bayesdr.glm import Inputs, Posterior, Prior
from bayesdr.reduction.base import Learner, Reduction
from bayesdr.reduction.signal import SignalTest, signal_test
from bayesdr.samples.splits import halves
from bayesdr.samples.target import Target

USUAL_PERMUTATIONS = 199


@dataclass(frozen=True, eq=False)
class Training:
    """The prepared training samples. The terms in `inputs` are cross-fitted.

    `gaps` marks the values of X that were filled in, `library_sizes` are those of counts, and
    `blocks` has a code for each gene of several omics.
    """

    X: Array
    target: Target
    inputs: Inputs
    gaps: Array | None = None
    library_sizes: Array | None = None
    blocks: Array | None = None

    @property
    def terms(self) -> Array:
        return self.inputs.terms


@dataclass(eq=False)
class Fit:
    """A fitted pipeline. `resamples`, `effects` and `signal` are filled in on first use.

    Attributes
    ----------
    sd : the genes' standard deviations in training.
    training : None in a model that was saved for prediction only.
    preselected : whether its genes were chosen with these samples' y, so that a refit to some of
        them could not be scored honestly on the rest.
    site : what `adapt` learned about another cohort, if the model is for one.
    profile : what `adapt` needs to know of the training samples.
    hidden_size : the size of γ that a study this small could miss, where intervals allow for it.
    """

    reduction: Reduction
    terms: Terms
    prior: Prior
    posterior: Posterior
    sd: Array
    seed: int
    n_resamples: int
    training: Training | None = field(repr=False)
    preselected: bool = False
    resamples: Resamples | None = None
    effects: Effects | None = None
    signal: SignalTest | None = None
    site: Site | None = None
    profile: Profile | None = None
    hidden_size: float = 0.0

    def trained(self) -> Training:
        if self.training is None:
            raise ValueError(
                "This needs the training samples, but the model was saved for prediction only."
            )
        return self.training

    @property
    def combined(self) -> bool:
        """Whether the model's subspace is that of its coefficients, or of all its directions."""
        return self.terms.degree == 1 and (self.reduction.stacked or not self.reduction.supervised)

    def mix(self, gamma: Array) -> Array:
        """The slope of η in each of the reduction's columns, given one γ: columns × outputs."""
        return self.terms.mix(gamma, self.reduction.directions_.shape[1])

    def coefficients(self) -> Array:
        """The posterior mean slope of η in each gene: genes × outputs."""
        # One layout in memory, so that a loaded model rounds its sums as the fitted one did.
        directions = np.ascontiguousarray(self.reduction.directions_)
        return directions @ self.mix(self.posterior.flat("gamma").mean(axis=0))

    def relevance(self) -> Array:
        """Each gene's relevance in the fit to all samples, without resampling."""
        basis = self.coefficients() if self.combined else self.reduction.directions_
        return closeness(basis, self.sd)

    def paired_draws(self) -> Array:
        """The draw of γ that goes with each half-sample."""
        gamma = self.posterior.flat("gamma")
        return gamma[np.arange(self.n_resamples) * len(gamma) // self.n_resamples]

    def resampled(self, n_jobs: int | None = None) -> Resamples:
        """The reduction redone on half-samples."""
        if self.resamples is not None:
            return self.resamples
        data = self.trained()
        target = reduction_target(data.target, self.reduction, self.posterior.family.per_class)
        learner = self.reduction.copy_for_refit().learner(data.X, target.covariates, data.blocks)
        subsets = halves(target, self.n_resamples, np.random.default_rng([self.seed, 1]))
        mixes = np.array([self.mix(gamma) for gamma in self.paired_draws()])
        n, width = len(subsets), mixes.shape[2 if self.combined else 1]
        directions = np.empty((len(self.sd), n, width), dtype=np.float32)
        adjustment = np.empty((target.design.shape[1], n, width))
        size = 2 * ceil(n / 2 / effective_n_jobs(n_jobs))  # complementary halves stay together
        batches = [slice(start, start + size) for start in range(0, n, size)]
        tasks = [(subsets[each], list(mixes[each]) if self.combined else None) for each in batches]
        results = run_tasks(_refit, (learner, target), tasks, n_jobs, "Half-samples")
        with short_calls(len(target)):
            for batch, result in zip(batches, results, strict=True):
                directions[:, batch], adjustment[:, batch] = result
        inside = np.array([np.isin(np.arange(len(target)), rows) for rows in subsets])
        if self.combined:
            mixes = np.tile(np.eye(width), (n, 1, 1))
        self.resamples = Resamples(directions, adjustment, mixes, inside, self.sd)
        return self.resamples

    def gene_effects(self) -> Effects:
        if self.effects is None:
            data = self.trained()
            self.effects = gene_effects(
                data.X, data.target, data.gaps, data.library_sizes, data.blocks
            )
        return self.effects

    def signal_test(self, n_permutations: int | None, n_jobs: int | None) -> SignalTest:
        """With no count given: the last result, or else up to 199 permutations."""
        if self.signal is None or n_permutations is not None:
            count = USUAL_PERMUTATIONS if n_permutations is None else n_permutations
            data = self.trained()
            self.signal = signal_test(
                data.X, data.target, count, self.seed, n_jobs, data.blocks, self.terms.degree
            )
        return self.signal


def reduction_target(target: Target, reduction: Reduction, per_class: bool) -> Target:
    """What the reduction is to predict: where η is one number, rival terms must be so too."""
    return target.trend() if reduction.stacked and not per_class else target


def _refit(
    shared: tuple[Learner, Target], task: tuple[list[Array], list[Array] | None]
) -> tuple[Array, Array]:
    """Directions in single precision, with intercepts that make up for the rounding."""
    learner, target = shared
    subsets, mixes = task
    directions, adjustments = [], []
    anchor = learner.X[:1]
    for projection in progress(
        learner.resample(target, subsets, mixes), "Half-samples", len(subsets)
    ):
        directions.append(projection.directions.astype(np.float32))
        adjustments.append(projection.adjustment.copy())
        adjustments[-1][0] += product(anchor, directions[-1] - projection.directions)[0]
    return np.stack(directions, axis=1), np.stack(adjustments, axis=1)
