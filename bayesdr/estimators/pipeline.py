"""The whole pipeline for one response, on arrays: reduction, terms, GLM, and half-samples."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from bayesdr._util.arrays import Array, product
from bayesdr._util.tasks import progress, run_tasks
from bayesdr._util.threads import short_calls
from bayesdr.estimators.terms import Terms
from bayesdr.genes.effects import Effects, gene_effects
from bayesdr.genes.relevance import Resamples, closeness
from bayesdr.glm import GLM, Posterior
from bayesdr.glm.predictive import Predictive
from bayesdr.reduction.base import Learner, Projection, Reduction, spare
from bayesdr.reduction.crossfit import cross_fitted
from bayesdr.reduction.signal import SignalTest, signal_test
from bayesdr.samples.splits import halves
from bayesdr.samples.target import Target

PREDICTIVE_DRAWS = 1000
# NUTS magnifies differences in the last digits, as between X and 10·X, into Monte Carlo noise.
TERM_DECIMALS = 5
HALVES_PER_TASK = 50
LEAST_RELIABILITY = 0.25


@dataclass(frozen=True, eq=False)
class Training:
    """The prepared training samples, with their cross-fitted terms."""

    X: Array
    target: Target
    terms: Array


@dataclass(eq=False)
class Fit:
    """A fitted pipeline. `resamples`, `effects` and `signal` are filled in on first use.

    `preselected` says that its genes were chosen with these samples' y, so that a refit to some of
    them could not be scored honestly on the rest.
    """

    reduction: Reduction
    terms: Terms
    prior: Any
    posterior: Posterior
    sd: Array
    seed: int
    n_resamples: int
    training: Training | None = field(repr=False)
    preselected: bool = False
    resamples: Resamples | None = None
    effects: Effects | None = None
    signal: SignalTest | None = None

    @classmethod
    def of(
        cls,
        X: Array,
        target: Target,
        sd: Array,
        reduction: Reduction,
        *,
        family: str,
        prior: Any,
        crossfit: bool,
        degree: int,
        draws: int,
        chains: int,
        n_resamples: int,
        seed: int,
        held_out: Array | None = None,
    ) -> "Fit":
        """Fit the reduction, then the GLM. `held_out` gives columns for preselected genes."""
        reduction = clone(reduction)
        learner = reduction.learner(X, target.covariates)
        with short_calls(len(X)):
            if held_out is not None:
                learner.fit(target)
                columns = held_out
            elif crossfit:
                columns = cross_fitted(learner, target, np.random.default_rng(seed))
            else:
                columns = learner.fit(target)(X, target.covariates)
        terms = Terms.learn(columns, reduction.term_names(), degree, balanced(target))
        training = Training(X, target, terms(columns).round(TERM_DECIMALS) + 0.0)
        glm = GLM(family, prior, training.terms, target)
        posterior = glm.sample(draws=draws, chains=chains, seed=seed)
        return cls(
            reduction,
            terms,
            prior,
            posterior,
            sd,
            seed,
            n_resamples,
            training,
            held_out is not None,
        )

    def trained(self) -> Training:
        if self.training is None:
            raise ValueError(
                "This needs the training samples, but the model was saved for prediction only."
            )
        return self.training

    def predictive(self, X: Array, covariates: Array, spread: bool = False) -> Predictive:
        """For new samples. `spread` adds the reduction's own uncertainty."""
        columns = self.reduction.projection(X, covariates)
        posterior = self.posterior.thin(PREDICTIVE_DRAWS)
        eta = posterior.eta(self.terms(columns), covariates)
        return Predictive(posterior, eta, self._shift(X, covariates, posterior) if spread else None)

    def held_out(self, spread: bool = False) -> Predictive:
        """For the training samples: out of fold in the reduction, left out of the GLM."""
        data = self.trained()
        posterior, covariates = self.posterior.thin(PREDICTIVE_DRAWS), data.target.covariates
        eta = posterior.eta(data.terms, covariates)
        shift = self._shift(data.X, covariates, posterior, training=True) if spread else None
        return Predictive(posterior, eta, shift).leaving_out(data.target)

    @property
    def _combined(self) -> bool:
        """Whether the model's subspace is that of its coefficients, or of all its directions."""
        return self.terms.degree == 1 and (self.reduction.stacked or not self.reduction.supervised)

    def _mix(self, gamma: Array) -> Array:
        return self.terms.mix(gamma, self.reduction.directions_.shape[1])

    def coefficients(self) -> Array:
        """The posterior mean slope of the linear predictor in each gene: genes × outputs."""
        return self.reduction.directions_ @ self._mix(self.posterior.flat("gamma").mean(axis=0))

    def relevance(self) -> Array:
        """Each gene's relevance in the fit to all samples, without resampling."""
        basis = self.coefficients() if self._combined else self.reduction.directions_
        return closeness(basis, self.sd)

    def _paired_draws(self) -> Array:
        """The draw of γ that goes with each half-sample."""
        gamma = self.posterior.flat("gamma")
        return gamma[np.arange(self.n_resamples) * len(gamma) // self.n_resamples]

    def _learner(self) -> Learner:
        data = self.trained()
        return spare(self.reduction).learner(data.X, data.target.covariates)

    def resampled(self, n_jobs: int | None = None) -> Resamples:
        if self.resamples is not None:
            return self.resamples
        data, learner = self.trained(), self._learner()
        with short_calls(len(data.X)):
            learner.fit(data.target)
        subsets = halves(data.target, self.n_resamples, np.random.default_rng([self.seed, 1]))
        mixes = np.array([self._mix(gamma) for gamma in self._paired_draws()])
        n, width = len(subsets), mixes.shape[2 if self._combined else 1]
        directions = np.empty((len(self.sd), n, width), dtype=np.float32)
        adjustment = np.empty((data.target.design.shape[1], n, width))
        batches = [slice(start, start + HALVES_PER_TASK) for start in range(0, n, HALVES_PER_TASK)]
        tasks = [
            (subsets[batch], list(mixes[batch]) if self._combined else None) for batch in batches
        ]
        results = run_tasks(_refit, (learner, data.target), tasks, n_jobs, "Half-samples")
        with short_calls(len(data.X)):
            for batch, result in zip(batches, results, strict=True):
                directions[:, batch], adjustment[:, batch] = result
        inside = np.array([np.isin(np.arange(len(data.X)), rows) for rows in subsets])
        if self._combined:
            mixes = np.tile(np.eye(width), (n, 1, 1))
        self.resamples = Resamples(directions, adjustment, mixes, inside, self.sd)
        return self.resamples

    def _shift(
        self, X: Array, covariates: Array, posterior: Posterior, training: bool = False
    ) -> Array:
        """Normal draws with the covariance of the linear predictor over the half-samples.

        A half-sample's estimate varies around the whole sample's about as much as that varies
        between studies. The error grows with γ, so each posterior draw gets it at its own size.
        A training sample uses only the halves that left it out.
        """
        gamma = posterior.flat("gamma")
        shape = len(gamma), len(X), *posterior.flat("intercept").shape[1:]
        if not self.terms.names:
            return np.zeros(shape)
        resamples, whole = self.resampled(), self.reduction.projection(X, covariates)
        n, width = resamples.directions.shape[1:]
        flat = [
            part.reshape(-1, n * width) for part in (resamples.directions, resamples.adjustment)
        ]
        redone = Projection(*flat)(X, covariates).reshape(-1, n, width).transpose(1, 0, 2)
        gaps = np.array(
            [
                columns - whole @ self._mix(draw)
                if self._combined
                else (self.terms(columns) - self.terms(whole)) @ np.column_stack([draw])
                for columns, draw in zip(redone, self._paired_draws(), strict=True)
            ]
        )
        gaps /= _size(self._paired_draws())[:, None, None]
        if posterior.family == "survival":
            # Its bands are for the true curve. An estimate that is shrunk by its reliability b
            # misses the truth by 1/√b times its own spread.
            gaps /= np.sqrt(max(resamples.reliability, LEAST_RELIABILITY))
        used = (~resamples.inside if training else np.ones((n, len(X)), dtype=bool))[:, :, None]
        gaps = (gaps - gaps.mean(axis=0, where=used)) * used / np.sqrt(used.sum(axis=0) - 1)
        noise = np.random.default_rng([self.seed, 2]).standard_normal((shape[0], n))
        return (_size(gamma)[:, None] * noise @ gaps.reshape(n, -1)).reshape(shape)

    def gene_effects(self) -> Effects:
        if self.effects is None:
            self.effects = gene_effects(self.trained().X, self.trained().target)
        return self.effects

    def signal_test(self, n_permutations: int | None, n_jobs: int | None) -> SignalTest:
        """With no count given: the last result, or else up to 199 permutations."""
        if self.signal is None or n_permutations is not None:
            count = 199 if n_permutations is None else n_permutations
            target = self.trained().target
            with short_calls(len(target)):
                self.signal = signal_test(self._learner(), target, count, self.seed, n_jobs)
        return self.signal


def _size(gamma: Array) -> Array:
    """The sum of each draw's absolute coefficients: τ, under the stacking prior."""
    return np.abs(gamma).reshape(len(gamma), -1).sum(axis=1)


def balanced(target: Target) -> Array:
    """Weights that give each class the same total, for centring and scaling the terms.

    Zero is then midway between the classes. At the mean of unequal classes that lie far apart,
    the intercept would have to be larger than its prior allows.
    """
    if target.kind != "classes":
        return target.weights
    return target.weights / np.bincount(target.y, target.weights)[target.y]


def _refit(
    shared: tuple[Learner, Target], task: tuple[list[Array], list[Array] | None]
) -> tuple[Array, Array]:
    """Directions in single precision, with intercepts that make up for the rounding."""
    learner, target = shared
    subsets, mixes = task
    directions, adjustments = [], []
    anchor = learner.X[:1]
    for projection in progress(learner.refit(target, subsets, mixes), "Half-samples", len(subsets)):
        directions.append(projection.directions.astype(np.float32))
        adjustments.append(projection.adjustment.copy())
        adjustments[-1][0] += product(anchor, directions[-1] - projection.directions)[0]
    return np.stack(directions, axis=1), np.stack(adjustments, axis=1)
