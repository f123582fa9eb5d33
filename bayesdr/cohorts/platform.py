"""A new cohort's genes: read on their own scale, aligned, and weighed by how well they travel."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayesdr._util.arrays import Array, product
from bayesdr._util.linalg import divide_or_zero, unit_length
from bayesdr._util.spelling import listed
from bayesdr._util.text import counted
from bayesdr.estimators.fit import Fit, reduction_target
from bayesdr.estimators.fitted import Fitted
from bayesdr.estimators.profiling import MOST_SAMPLES, shared_factors
from bayesdr.preparation import Matrix, Preparation, Prepared, read_scale
from bayesdr.preparation.block import Block, has_values
from bayesdr.preparation.cohorts import AlignedPreparation, Platform, soft_spread
from bayesdr.preparation.cohorts_learning import scale_for
from bayesdr.preparation.gene_names import positions, qualified
from bayesdr.preparation.steps import spread_evenly
from bayesdr.reduction.base import Projection

SITE_NAME = "(adapted)"
#: With fewer genes their correlations say too little about which of them travel.
FEWEST_GENES_TO_RANK = 40
#: Values are taken as they are, as in training, unless they are this many times larger.
SAME_MAGNITUDE = 8.0


def learn_platform(
    fitted: Fitted, matrix: Matrix, scale: Any
) -> tuple[AlignedPreparation, Prepared, Array, list[str]]:
    """The preparation for this cohort, its sound samples aligned, their rows, and what was done."""
    model = fitted.encoding.preparation
    matrix, shared = _named(model, matrix)
    panel = None if fitted.settings.genes is None else shared
    reading = read_scale(matrix, _scale(model, matrix, scale))
    notes = list(reading.notes)
    sound = np.setdiff1d(np.arange(len(matrix.samples)), list(reading.broken))
    learned_from = matrix
    if reading.broken:
        learned_from = matrix.take(sound)
        notes.append(f"{counted(len(reading.broken), 'broken sample')} played no part.")
    own, prepared, _ = Preparation.learn(learned_from, np.arange(len(sound)), reading.scales, panel)
    spread = soft_spread(model.sd, model.block_codes)
    platform = Platform.onto(SITE_NAME, own, len(sound), model.parts, spread)
    if not platform.measured.any():
        raise ValueError("None of the model's genes varies in this cohort.")
    notes.append(
        f"Each of {counted(platform.measured.sum(), 'gene')} was centred and scaled to match the "
        "training data."
    )
    prepared = platform.aligned(prepared, model.mean, model.block_names)
    return AlignedPreparation.around(model, [platform]), prepared, sound, notes


def site_projection(
    fit: Fit, preparation: AlignedPreparation, X: Array, covariates: Array, factor_weight: float
) -> tuple[Projection, list[str]]:
    """The reduction's columns for the cohort, whose aligned genes are X, centred in that cohort."""
    measured, notes = preparation.platforms[0].measured, []
    spread = soft_spread(preparation.sd, preparation.block_codes)
    Z = _standardised(X, preparation.mean, spread)
    directions = fit.reduction.directions_ * measured[:, None]
    relevance = fit.relevance()
    lacking = ~measured & (spread > 0)
    if lacking.any():
        notes.append(
            f"The cohort lacks {counted(lacking.sum(), 'gene')}, with "
            f"{relevance[lacking].sum() / relevance.sum():.0%} of the model's relevance."
        )
    if fit.training is not None and relevance[lacking].any():
        directions = _refitted(fit, preparation, measured)
        notes.append("The reduction was refitted to the genes that it has.")
    if fit.training is not None and measured.sum() >= FEWEST_GENES_TO_RANK:
        trained = _standardised(fit.training.X, preparation.mean, spread)
        agreement = integrative_correlation(trained[:, measured], Z[:, measured])
        reliable = measured.copy()
        reliable[measured] = agreement >= np.median(agreement)
        directions = (directions + _refitted(fit, preparation, reliable)) / 2
        notes.append(
            f"The reduction was averaged with one refitted to the {reliable.sum():,} genes whose "
            "correlations with other genes agree best between the cohorts."
        )
    if factor_weight > 0 and measured.sum() >= FEWEST_GENES_TO_RANK:
        mix = fit.mix(fit.posterior.flat("gamma").mean(axis=0))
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
    adjustment[0] = Projection(directions, adjustment)(X, covariates).mean(axis=0)
    return Projection(directions, adjustment), notes


def integrative_correlation(A: Array, B: Array) -> Array:
    """For each gene, how well its correlations with the other genes agree between two cohorts.

    With unit columns, AᵀA and BᵀB are the correlation matrices. The products of their rows are the
    diagonal of Aᵀ(A·Bᵀ)B, which needs no genes × genes matrix.

    References
    ----------
    Parmigiani, Garrett-Mayer, Anbazhagan and Gabrielson (2004). A cross-study comparison of gene
    expression studies for the molecular classification of lung cancer. Clinical Cancer Research
    10, 2922–2927.
    """
    A, B = unit_length(A - A.mean(axis=0)), unit_length(B - B.mean(axis=0))

    def covariance(first: Array, second: Array) -> Array:
        # A gene's correlation of 1 with itself is left out of each sum.
        products = (first @ second.T @ second * first).sum(axis=0) - 1
        sums = [each.sum(axis=1) @ each - 1 for each in (first, second)]
        return products - sums[0] * sums[1] / (A.shape[1] - 1)

    scale = np.sqrt(np.maximum(covariance(A, A), 0) * np.maximum(covariance(B, B), 0))
    return divide_or_zero(covariance(A, B), scale)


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


def _named(model: Preparation, matrix: Matrix) -> tuple[Matrix, list[Any]]:
    """The blocks that have any of the model's genes, under their names; and those genes."""
    given, blocks, shared = model._blocks_of(matrix), {}, []
    for part in model.parts:
        if part.name in given and has_values(given[part.name].values).any():
            block = part._named(given[part.name], "the model")
            found = part.genes[positions(part.genes, block.genes.unique()) >= 0]
            if len(found):
                blocks[part.name] = block
                shared += list(qualified(part.name, found) if part.name else found)
    if not blocks:
        raise ValueError(
            f"X has none of the model's genes, such as {listed(model.genes[:3], 3)}; its own "
            f"include {listed(matrix.genes[:3], 3)}. Name them alike, perhaps with map_genes."
        )
    first, *others = blocks.values()
    if not model.has_blocks:
        return replace(matrix, genes=first.genes, blocks=None), shared
    return replace(
        matrix,
        values=np.hstack([block.values for block in blocks.values()]),
        genes=first.genes.astype(object).append([block.genes for block in others]),
        blocks=np.repeat(list(blocks), [len(b.genes) for b in blocks.values()]).astype(object),
    ), shared


def _scale(model: Preparation, matrix: Matrix, asked: Any) -> Any:
    """The user's scale; for "auto", the training scale wherever the numbers alone could mislead."""
    if asked != "auto":
        return scale_for(matrix, asked)
    parts = {part.name: part for part in model.parts}
    starts = dict(zip(parts, np.cumsum([0, *(len(p.kept) for p in model.parts)]), strict=False))
    chosen = {}
    for name, block in matrix.split().items():
        genes = slice(starts[name], starts[name] + len(parts[name].kept))
        size = np.median(np.abs(model.mean[genes]) + model.sd[genes])
        chosen[name] = _block_scale(parts[name], block, size)
    return chosen


def _block_scale(part: Block, block: Matrix, usual_size: float) -> str:
    values = block.values[spread_evenly(len(block.values), MOST_SAMPLES)]
    values = np.abs(values[~np.isnan(values)]) if part.scale == "as_is" else values
    if part.scale == "as_is" and values.mean() < SAME_MAGNITUDE * usual_size:
        return "as_is"
    # A panel has too few genes to show what its numbers are.
    is_narrow = block.values.shape[1] < FEWEST_GENES_TO_RANK and part.libraries is not None
    return part.scale if is_narrow and "library_size" in block.genes else "auto"
