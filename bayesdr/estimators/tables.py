"""A fitted model's predictions and gene scores, as labelled tables and arrays."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.intervals import check_probability
from bayesdr.estimators.fitted import Fitted
from bayesdr.estimators.new_samples import NewSamples, training_samples
from bayesdr.estimators.prediction import out_of_fold, predictive
from bayesdr.genes.sets import score_sets
from bayesdr.genes.table import GeneScores
from bayesdr.glm.predictive import Predictive


def summaries[T](
    fitted: Fitted, new: NewSamples, summarise: Callable[[Predictive], T], spread: bool = False
) -> list[list[T]]:
    """For each response, the summaries of the new samples, a chunk of rows at a time."""
    response = fitted.encoding.response
    return [
        [summarise(predictive(fit, response, chunk, spread)) for chunk in new.chunks()]
        for fit in fitted.fits
    ]


def point_predictions(fitted: Fitted, new: NewSamples, **options: Any) -> Array:
    """The response's `mean`; with several responses, they are the last axis."""
    found = summaries(fitted, new, lambda draws: fitted.encoding.response.mean(draws, **options))
    parts = [np.concatenate(chunks) for chunks in found]
    return parts[0] if len(parts) == 1 else np.stack(parts, axis=-1)


def prediction_table(fitted: Fitted, new: NewSamples, prob: float, **options: Any) -> pd.DataFrame:
    describe, tables = _describer(fitted, prob, options), []
    for chunks in summaries(fitted, new, describe, fitted.encoding.response.needs_halves):
        table = pd.concat(chunks).set_axis(new.samples)
        if "uncertain" in table:
            table["uncertain"] |= new.unusual
        tables.append(table.assign(unusual=new.unusual, distance=new.distance))
    return fitted.one_table(tables)


def training_table(fitted: Fitted, prob: float, apparent: bool, **options: Any) -> pd.DataFrame:
    """Predictions of the training samples: out of fold, or `apparent` ones that have seen y."""
    response, describe, tables = fitted.encoding.response, _describer(fitted, prob, options), []
    for fit in fitted.fits:
        training = fit.trained()
        assert fitted.data is not None
        if apparent:
            samples = training_samples(training, fitted.data.matrix.samples)
            draws = predictive(fit, response, samples, response.needs_halves)
        else:
            draws = out_of_fold(fit, response, response.needs_halves)
        table = describe(draws).assign(**response.observed(training.target))
        tables.append(table.set_axis(fitted.data.y.index))
    return fitted.one_table(tables)


def _describer(
    fitted: Fitted, prob: float, options: dict[str, Any]
) -> Callable[[Predictive], pd.DataFrame]:
    response = fitted.encoding.response
    check_probability(prob)
    if unknown := sorted(options.keys() - response.options):
        raise TypeError(f"Predictions of {response.noun} take no argument {unknown[0]!r}.")
    return lambda draws: response.describe(draws, prob, **options)


def gene_scores(fitted: Fitted, n_jobs: int | None) -> list[GeneScores]:
    """All that is known about the genes, for each response."""
    if not fitted.fits[0].terms.names:
        raise ValueError("This model uses no genes, so it has no gene scores.")
    response, preparation, scores = fitted.encoding.response, fitted.encoding.preparation, []
    for k, fit in enumerate(fitted.fits):
        coefficients, resamples = fit.coefficients(), fit.resampled(n_jobs)
        contrasts = response.contrasts(k)
        if coefficients.shape[1] != len(contrasts):
            weights = response.contrast_weights(coefficients.shape[1])
            coefficients = coefficients @ weights
            resamples = replace(resamples, mixes=resamples.mixes @ weights)
        parts = coefficients, resamples, fit.gene_effects(), preparation.blocks, preparation.names
        scores.append(GeneScores(preparation.genes, contrasts, *parts))
    return scores


def set_table(
    fitted: Fitted, scores: list[GeneScores], sets: Any, annotation: Any, prob: float, fdr: float
) -> pd.DataFrame:
    tables = []
    for fit, genes in zip(fitted.fits, scores, strict=True):
        data = fit.trained()
        measured = data.X, data.target, data.gaps, data.library_sizes
        tables.append(score_sets(sets, genes, *measured, annotation, prob, fdr))
    table = fitted.one_table(tables)
    table.attrs = tables[0].attrs
    return table
