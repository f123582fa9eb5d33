"""The reduction for another cohort: its genes weighed by how well they travel."""

import numpy as np

from bayesdr._util.arrays import Array, product
from bayesdr._util.linalg import divide_or_zero, unit_length
from bayesdr._util.text import counted
from bayesdr.estimators.fit import Fit, reduction_target
from bayesdr.estimators.profile import Profile
from bayesdr.estimators.profiling import MOST_SAMPLES, feature_slopes, shared_factors
from bayesdr.preparation import Preparation
from bayesdr.preparation.cohorts import AlignedPreparation, soft_spread
from bayesdr.preparation.steps import spread_evenly
from bayesdr.reduction.base import Projection

#: With fewer genes their correlations say too little about which of them travel.
FEWEST_GENES = 40
#: A gene travels if its agreement between the cohorts is this share of what chance allows.
LEAST_AGREEMENT = 0.7
#: Scores that keep less than the first share of their training variance have not travelled, and
#: the factors get all the weight that they deserve. Above the second they get what is harmless.
KEPT_VARIANCE = (0.5, 0.9)


def site_projection(
    fit: Fit, preparation: AlignedPreparation, X: Array, covariates: Array, profile: Profile
) -> tuple[Projection, list[str]]:
    """The reduction's columns for the cohort, whose aligned genes are X, centred in that cohort."""
    measured, notes = preparation.platforms[0].measured, []
    spread = soft_spread(preparation.sd, preparation.block_codes)
    Z = _standardised(X, preparation.mean, spread)
    directions = fit.reduction.directions_ * measured[:, None]
    relevance, mix = fit.relevance(), fit.mix(fit.posterior.flat("gamma").mean(axis=0))
    variance = (Z @ (directions @ mix * spread[:, None])).var(axis=0).sum()
    kept = divide_or_zero(variance, profile.variance_along(feature_slopes(fit)[0]))
    factor_weight = float(np.interp(kept, KEPT_VARIANCE, profile.factor_weights))
    lacking = ~measured & (spread > 0)
    if lacking.any():
        notes.append(
            f"The cohort lacks {counted(int(lacking.sum()), 'gene')}, with "
            f"{relevance[lacking].sum() / relevance.sum():.0%} of the model's relevance."
        )
    if fit.training is not None and relevance[lacking].any():
        directions = _refitted(fit, preparation, measured)
        notes.append("The reduction was refitted to the genes that it has.")
    if fit.training is not None and measured.sum() >= FEWEST_GENES:
        trained = _standardised(fit.training.X, preparation.mean, spread)
        reliable = measured.copy()
        reliable[measured] = travels(trained[:, measured], Z[:, measured])
        if n_dropped := int(measured.sum() - reliable.sum()):
            directions = (directions + _refitted(fit, preparation, reliable)) / 2
            notes.append(
                f"The reduction was averaged with a refit without {counted(n_dropped, 'gene')}, "
                "whose correlations with other genes differ between the cohorts."
            )
    if factor_weight > 0 and measured.sum() >= FEWEST_GENES:
        weights = toward_factors(directions * spread[:, None], Z, factor_weight, mix)
        directions = divide_or_zero(weights, spread[:, None])
        notes.append("The genes' weights were drawn toward patterns that this cohort shares.")

    # The reduction takes from its columns what the covariates explain of them. That is scaled with
    # the columns, and only the intercept is the cohort's own.
    adjustment = np.zeros_like(fit.reduction.adjustment_)
    if covariates.size:
        before, after = (product(X, each) for each in (fit.reduction.directions_, directions))
        before, after = before - before.mean(axis=0), after - after.mean(axis=0)
        carried = divide_or_zero((before * after).sum(axis=0), np.square(before).sum(axis=0))
        adjustment[1:] = fit.reduction.adjustment_[1:] * carried
    # The columns keep the mean that they had in training, which for survival is not zero.
    usual_covariates = profile.mean[None, fit.terms.centre.size :]
    usual = fit.reduction.projection(preparation.mean[None], usual_covariates)[0]
    adjustment[0] = Projection(directions, adjustment)(X, covariates).mean(axis=0) - usual
    return Projection(directions, adjustment), notes


def travels(A: Array, B: Array) -> Array:
    """Which genes agree between the cohorts about as well as they could, or better than most."""
    agreement, attainable = integrative_correlation(A.astype(np.float32), B.astype(np.float32))
    return (agreement >= np.median(agreement)) | (agreement >= LEAST_AGREEMENT * attainable)


def integrative_correlation(A: Array, B: Array) -> tuple[Array, Array]:
    """For each gene, how well its correlations with the other genes agree between two cohorts;
    and how well they would, were sampling error the only difference.

    With unit columns, AᵀA and BᵀB are the correlation matrices. The products of their rows are the
    diagonal of Aᵀ(A·Bᵀ)B, which needs no genes × genes matrix. A correlation from n samples has
    an error of variance about 1 / (n − 1), and the rest of a row's variance is reproducible.

    References
    ----------
    Parmigiani, Garrett-Mayer, Anbazhagan and Gabrielson (2004). A cross-study comparison of gene
    expression studies for the molecular classification of lung cancer. Clinical Cancer Research
    10, 2922–2927.
    """
    A, B = unit_length(A - A.mean(axis=0)), unit_length(B - B.mean(axis=0))
    n_others = A.shape[1] - 1

    def covariance(first: Array, second: Array) -> Array:
        # A gene's correlation of 1 with itself is left out of each sum.
        products = (first @ second.T @ second * first).sum(axis=0) - 1
        sums = [each.sum(axis=1) @ each - 1 for each in (first, second)]
        return (products - sums[0] * sums[1] / n_others) / n_others

    variances = np.maximum([covariance(A, A), covariance(B, B)], 1e-12)
    errors = 1 / (np.array([[len(A)], [len(B)]]) - 1)
    reproducible = np.maximum(1 - errors / variances, 0)
    return covariance(A, B) / np.sqrt(variances.prod(axis=0)), np.sqrt(reproducible.prod(axis=0))


def toward_factors(weights: Array, Z: Array, strength: float, mix: Array) -> Array:
    """Gene weights w plus strength·V·diag(gain)·Vᵀw, where V has the cohort's principal axes.

    What many genes do together travels better than what one does alone. The result is scaled so
    that the score Z·w·mix keeps its variance.
    """
    components, squares, gains = shared_factors(Z)
    scores = Z @ weights
    drawn = weights + strength * Z.T @ (components * (gains / squares) @ (components.T @ scores))
    return drawn * divide_or_zero(np.linalg.norm(scores @ mix), np.linalg.norm(Z @ drawn @ mix))


def _standardised(X: Array, mean: Array, spread: Array) -> Array:
    """Some of the samples, centred, with each gene in units of its spread."""
    Z = divide_or_zero(X[spread_evenly(len(X), MOST_SAMPLES)] - mean, spread)
    return Z - Z.mean(axis=0)


def _refitted(fit: Fit, preparation: Preparation, genes: Array) -> Array:
    """The reduction's directions, had the training samples had only these genes."""
    training, blocks = fit.trained(), preparation.block_codes
    target = reduction_target(training.target, fit.reduction, fit.posterior.family.per_class)
    X = training.X[:, genes]
    codes = None if blocks is None else np.unique(blocks[genes], return_inverse=True)[1]
    refit = fit.reduction.copy_for_refit().learner(X, target.covariates, codes).fit(target)
    directions = np.zeros((len(genes), refit.directions.shape[1]))
    directions[genes] = refit.directions
    if fit.reduction.stacked and directions.shape == fit.reduction.directions_.shape:
        return directions
    # Other reductions' columns mean the same only after a rotation.
    whole = fit.reduction.projection(training.X, target.covariates)
    return directions @ np.linalg.lstsq(refit(X, target.covariates), whole, rcond=1e-10)[0]
