"""From a model's predictions for held-out samples to the rows of a result."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.fit import Fit
from bayesdr.estimators.new_samples import CHUNK, NewSamples
from bayesdr.estimators.prediction import PREDICTIVE_DRAWS, predictive
from bayesdr.evaluation.splitting import Fold
from bayesdr.glm.predictive import Predictive
from bayesdr.responses import Response
from bayesdr.samples.target import Target
from bayesdr.study.study import Aligned

#: A table of held-out rows for each response.
type Tables = list[pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Scorer:
    """What all models that are compared share: the intervals' probability, and any options."""

    prob: float
    options: dict[str, Any]

    def rows(self, draws: Predictive, target: Target, response: Response) -> pd.DataFrame:
        columns = response.held_out(draws, target, self.prob, self.options)
        return pd.DataFrame(columns | {"log_density": draws.log_density(target)})

    def predicted(self, model: BayesDR, new: NewSamples, targets: list[Target]) -> Tables:
        """The rows of a fitted model for some samples, as `predict` sees them."""
        response, tables = model.encoding_.response, []
        chunks = [np.arange(k, min(k + CHUNK, len(new.X))) for k in range(0, len(new.X), CHUNK)]
        for fit, target in zip(model.fits_, targets, strict=True):
            parts = [
                self.rows(predictive(fit, response, new.take(rows)), target.take(rows), response)
                for rows in chunks
            ]
            tables.append(pd.concat(parts, ignore_index=True))
        return tables

    def left_out(self, draws: Predictive, target: Target, response: Response) -> pd.DataFrame:
        """The rows of training samples, each predicted as if its group had been left out."""
        draws = draws.leaving_out(target)
        rows, levels = self.rows(draws, target, response), _levels(draws, target, response)
        if levels is None:
            return rows
        return response.with_level(rows, draws.picked(levels[:, target.cohorts]).mean(axis=0))


def training_draws(fit: Fit) -> Predictive:
    """η of the training samples, on their cross-fitted terms."""
    posterior = fit.posterior.thin(PREDICTIVE_DRAWS)
    return Predictive(posterior, posterior.eta(fit.trained().inputs))


def with_levels(model: BayesDR, tables: Tables, cohorts: Array) -> Tables:
    """A fold's rows, with what its model predicts on average for its own training samples.

    `cohorts` holds the rows' codes among the training cohorts, and −1 for any other.
    """
    response, levelled = model.encoding_.response, []
    for fit, rows in zip(model.fits_, tables, strict=True):
        levels = _levels(training_draws(fit), fit.trained().target, response)
        if levels is not None:
            rows = response.with_level(rows, levels.mean(axis=0)[cohorts])
        levelled.append(rows)
    return levelled


def _levels(draws: Predictive, target: Target, response: Response) -> Array | None:
    """Draws × cohorts × columns: the mean score of each training cohort, and lastly of all."""
    scores = response.ranked_by(replace(draws, order=None))
    if scores is None:
        return None
    members = np.column_stack([np.eye(target.cohorts.max() + 1)[target.cohorts], [1] * len(target)])
    return (members / members.sum(axis=0)).T @ scores


def labelled(
    tables: list[Tables], folds: list[Fold], data: Aligned, weights: Array, names: list[str]
) -> pd.DataFrame:
    """Each fold's table for each response, joined: by repeat, and then in the order of X."""
    test = np.concatenate([fold.test for fold in folds])
    sizes = [len(fold.test) for fold in folds]
    labels = pd.DataFrame(
        {
            "repeat": np.repeat([fold.repeat for fold in folds], sizes),
            "fold": np.repeat([fold.number for fold in folds], sizes),
            "group": data.groups.to_numpy()[test],
            "weight": weights[test],
        }
    )
    if data.cohorts is not None:
        labels["cohort"] = data.cohorts.to_numpy()[test]
    order, samples = np.lexsort([test, labels["repeat"]]), data.matrix.samples[test]
    parts = [
        labels.join(pd.concat(part, ignore_index=True)).set_axis(samples).iloc[order]
        for part in zip(*tables, strict=True)
    ]
    return parts[0] if len(parts) == 1 else pd.concat(parts, keys=names, names=["response"])


def at_once(tables: Tables, data: Aligned, weights: Array, names: list[str]) -> pd.DataFrame:
    """`labelled`, for tables that hold every sample in its own order."""
    everyone = np.arange(len(weights))
    return labelled([tables], [Fold(0, 0, everyone, everyone)], data, weights, names)
