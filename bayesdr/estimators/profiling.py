"""A fit's `Profile`, worked out from its training samples when it is first needed."""

from dataclasses import replace

import numpy as np

from bayesdr._util.arrays import Array, product
from bayesdr._util.linalg import ColumnSpace, divide_or_zero, regress_out
from bayesdr.estimators.fit import Fit, reduction_target
from bayesdr.estimators.profile import NEAREST_LIMIT, GeneProfile, Profile
from bayesdr.glm import Inputs, Posterior
from bayesdr.glm.components import CovariateSlopes, GeneTerms
from bayesdr.preparation import Preparation
from bayesdr.preparation.cohorts import soft_spread
from bayesdr.preparation.cohorts_folds import travelling_folds, varied_cohorts
from bayesdr.preparation.steps import spread_evenly
from bayesdr.samples.target import Target
from bayesdr.study.study import Encoding

MOST_SAMPLES = 300
BLOCK_FOLDS = 5
#: A class's own spread counts beside that of this many samples at the pooled spread.
POOLED_SAMPLES = 10
#: The largest factors are favoured over the rest of the genes by up to 1 + this.
FACTOR_GAIN = 4.0
#: The factors get no weight if they alone correlate with y less than the first share of what the
#: model does, and full weight above the second.
FACTOR_SHARES = (0.7, 0.95)
#: A weight is harmless if the scores keep this share of their correlation with y.
HARMLESS = 0.995
#: What is assumed of the training samples of a model that has neither them nor a profile.
ASSUMED_SAMPLES, ASSUMED_DIMENSIONS, ASSUMED_CORRELATION, ASSUMED_LIMIT = 50, 10.0, 0.8, 6.0


def profile_of(fit: Fit, encoding: Encoding) -> Profile:
    """The fit's profile, which it keeps from now on."""
    if fit.profile is None:
        fit.profile = (_assumed if fit.training is None else _measured)(fit, encoding)
    return fit.profile


def at_mean(posterior: Posterior, count: int = 1) -> Posterior:
    """A posterior of `count` draws, each at the posterior mean."""
    draws = {
        name: np.repeat(posterior.flat(name).mean(axis=0)[None, None], count, axis=1)
        for name in posterior.draws
    }
    return replace(posterior, draws=draws)


def feature_slopes(fit: Fit) -> tuple[Array, Array]:
    """Features × columns of η: its posterior mean slope in the terms, and in the covariates."""
    n_terms, n_covariates = fit.terms.centre.size, len(fit.reduction.adjustment_) - 1
    units, mean = np.eye(n_terms + n_covariates), at_mean(fit.posterior)
    terms = units[:, :n_terms].reshape(len(units), *fit.terms.centre.shape)
    shape = len(units), mean.flat("intercept").size
    genes, covariates = (
        replace(mean, components=[part for part in mean.components if isinstance(part, kind)])
        .eta(Inputs(terms, units[:, n_terms:]))
        .reshape(shape)
        for kind in (GeneTerms, CovariateSlopes)
    )
    return genes, covariates


def features_of(inputs: Inputs) -> Array:
    return np.hstack([inputs.terms.reshape(len(inputs), -1), inputs.covariates])


def shared_factors(Z: Array) -> tuple[Array, Array, Array]:
    """Of centred samples × genes: the principal components above the mean variance, as unit
    columns over the samples; their sums of squares s; and their gains.

    Ridge smoothing with the penalty g·mean(s) keeps s / (s + g·mean(s)) of a component. The gain
    is how much more that is than it keeps of an average one, as a multiple of the latter.
    """
    squares, components = np.linalg.eigh(np.asarray(Z @ Z.T, dtype=float))
    usual = squares.sum() / min(Z.shape)
    large = squares > usual
    kept = squares[large] / (squares[large] + FACTOR_GAIN * usual)
    return components[:, large], squares[large], kept * (1 + FACTOR_GAIN) - 1


def _measured(fit: Fit, encoding: Encoding) -> Profile:
    training, preparation = fit.trained(), encoding.preparation
    target, features = training.target, features_of(training.inputs)
    gene_slopes, covariate_slopes = feature_slopes(fit)
    classes = target.y if target.n_classes else np.zeros(len(target), int)
    mixture = _mixture(features, classes, target, gene_slopes + covariate_slopes)

    ends = np.array([target.covariates.min(axis=0), target.covariates.max(axis=0)])
    reach = np.abs(ends)
    limits = np.sign(ends) * np.maximum(reach + np.maximum(2, 0.75 * reach), NEAREST_LIMIT)
    limits = np.where(ends == 0, [[-np.inf], [np.inf]], limits)

    novelty, rows = preparation.novelty, np.arange(len(target))
    rows = rows[spread_evenly(len(rows), MOST_SAMPLES)]
    X = training.X[np.ix_(rows, novelty.genes)] - preparation.mean[novelty.genes]
    spread = soft_spread(preparation.sd, preparation.block_codes)[novelty.genes]
    names = training.inputs.cohorts
    firsts = np.unique(target.cohorts, return_index=True)[1][~varied_cohorts(target)]
    return Profile(
        len(target),
        *mixture,
        limits,
        _factor_weights(X / spread, features[rows] @ gene_slopes, target.take(rows)),
        _gene_profile(X / novelty.scale, target.take(rows)),
        *_block_parts(fit, preparation),
        [] if names is None else [str(name) for name in names[firsts]],
    )


def _within_cohorts(values: Array, target: Target) -> Array:
    """Each column less its mean in each cohort."""
    return regress_out(values, 1.0 * (target.cohorts[:, None] == np.unique(target.cohorts)))[0]


def _mixture(
    features: Array, classes: Array, target: Target, slopes: Array
) -> tuple[Array, Array, Array, Array]:
    """The shares, means, covariance and class spreads of a `Profile`."""
    members = np.eye(max(target.n_classes, 1))[classes]
    shares = np.average(members, axis=0, weights=target.weights)
    centred, contrasts = _within_cohorts(features, target), _within_cohorts(members, target)
    differences = np.linalg.lstsq(contrasts, centred, rcond=1e-8)[0]
    residuals = centred - contrasts @ differences
    means = features.mean(axis=0) + differences - shares @ differences
    squares = np.square(residuals @ slopes).sum(axis=1)
    relative = squares / squares.mean() if squares.any() else np.ones(len(squares))
    variances = (relative @ members + POOLED_SAMPLES) / (members.sum(axis=0) + POOLED_SAMPLES)
    covariance = residuals.T @ residuals / max(len(target) - len(shares), 1)
    return shares, means, covariance, np.sqrt(variances)


def _factor_weights(Z: Array, scores: Array, target: Target) -> Array:
    """The weight that the factors deserve at most, and the most that costs nothing in training."""
    y = (target.unordered() if scores.shape[1] > 1 else target).columns
    y, scores = _within_cohorts(y, target), _within_cohorts(scores, target)
    components, _, gains = shared_factors(Z - Z.mean(axis=0))
    smoothed = components * gains @ (components.T @ scores)
    if not smoothed.any():
        return np.zeros(2)

    def correlation(values: Array) -> float:
        return float(np.vdot(values, y) / np.linalg.norm(values) / np.linalg.norm(y))

    whole = correlation(scores)
    most = np.interp(correlation(smoothed) / max(whole, 0.01), FACTOR_SHARES, (0, 1))
    harmless = [
        weight
        for weight in (0.25, 0.5, 1)
        if correlation(scores + weight * smoothed) >= HARMLESS * whole
    ]
    return np.array([most, min(most, max(harmless, default=0))])


def _gene_profile(Z: Array, target: Target) -> GeneProfile:
    n = len(Z)
    design = np.hstack([target.unordered().columns, target.covariates])
    basis = ColumnSpace(_within_cohorts(design, target)).basis
    Z = _within_cohorts(Z, target)
    residuals = Z - basis @ (basis.T @ Z)
    freedom = max(n - basis.shape[1] - len(np.unique(target.cohorts)), 2)
    variances = np.maximum(np.linalg.eigvalsh(residuals @ residuals.T), 1e-12)
    return GeneProfile(
        basis.T @ Z / np.sqrt(n),
        float(np.sqrt(n * np.square(basis).sum(axis=1).max())),
        np.square(residuals).sum(axis=0) / freedom,
        float(variances.sum() / variances.max()),
    )


def _block_parts(fit: Fit, preparation: Preparation) -> tuple[Array | None, Array | None]:
    """The profile's `block_covariance` and `block_signal`.

    Each block's part of η is taken out of fold: in sample, all would seem to agree with y.
    """
    blocks, training = preparation.block_codes, fit.trained()
    if blocks is None or not fit.terms.names:
        return None, None
    target = reduction_target(training.target, fit.reduction, fit.posterior.family.per_class)
    learner = fit.reduction.copy_for_refit().learner(training.X, target.covariates, blocks)
    learner.fit(target)
    splits = travelling_folds(target, BLOCK_FOLDS, np.random.default_rng([fit.seed, 4]))
    mix = fit.mix(fit.posterior.flat("gamma").mean(axis=0))
    refits = learner.refit(target, [train for train, _ in splits], [mix] * len(splits))
    parts = np.zeros((len(preparation.block_names), len(target), mix.shape[1]))
    for (_, test), refit in zip(splits, refits, strict=True):
        for block, part in enumerate(parts):
            slopes = refit.directions * (blocks == block)[:, None]
            part[test] = product(training.X[test], slopes) - preparation.mean @ slopes
    flat = np.array([regress_out(part, target.design)[0].ravel() for part in parts])
    if not training.target.n_classes:
        return flat @ flat.T / len(target), None
    design = np.hstack([target.design, training.target.unordered().columns])
    within = np.array([regress_out(part, design)[0].ravel() for part in parts])
    between = flat - within
    signal = between @ between.sum(axis=0)
    return within @ within.T / len(target), divide_or_zero(signal, signal.sum())


def _assumed(fit: Fit, encoding: Encoding) -> Profile:
    """A profile from made-up samples, whose y is drawn from the model itself."""
    rng, count = np.random.default_rng(0), 4000
    shape, n_covariates = fit.terms.centre.shape, len(fit.reduction.adjustment_) - 1
    alike = ASSUMED_CORRELATION if fit.reduction.stacked else 0.0
    common = np.sqrt(alike) * rng.standard_normal((count, 1, *shape[1:]))
    terms = common + np.sqrt(1 - alike) * rng.standard_normal((count, *shape))
    inputs = Inputs(terms, rng.standard_normal((count, n_covariates)))
    mean, n_classes = at_mean(fit.posterior), len(encoding.response.levels)
    classes = mean.simulate(mean.eta(inputs), rng)[0] if n_classes else np.zeros(count, int)
    target = Target(
        classes, inputs.covariates, np.arange(count), np.zeros(count, int), n_classes=n_classes
    )
    shares, means, covariance, spreads = _mixture(
        features_of(inputs), classes, target, sum(feature_slopes(fit), np.zeros(1))
    )
    preparation, novelty = encoding.preparation, encoding.preparation.novelty
    variance = np.square(preparation.sd[novelty.genes] / novelty.scale)
    # The leading axes stand in for the directions in which y moves the genes.
    slopes = novelty.axes.T * np.sqrt(variance.sum() / ASSUMED_DIMENSIONS)
    genes = GeneProfile(slopes, 2.0, variance, min(ASSUMED_DIMENSIONS, len(variance)))
    limits = np.outer([-ASSUMED_LIMIT, ASSUMED_LIMIT], np.ones(n_covariates))
    shares = getattr(encoding.response, "shares", shares)
    return Profile(
        ASSUMED_SAMPLES,
        shares,
        means,
        covariance,
        spreads,
        limits,
        np.zeros(2),
        genes,
        None,
        None,
        [],
    )
