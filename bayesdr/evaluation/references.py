"""What a model is judged against: the base rate, and the covariates alone."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from bayesdr._util.arrays import Array
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.kinds import ESTIMATORS
from bayesdr.estimators.recipe import Recipe
from bayesdr.evaluation.scoring import Tables
from bayesdr.evaluation.splitting import Fold
from bayesdr.glm.priors import Distribution
from bayesdr.preparation.inputs import DataWarning, Matrix
from bayesdr.responses import Kind, Response
from bayesdr.samples.target import Target
from bayesdr.study.study import Aligned

BASE_RATE = "base rate"
COVARIATES_ONLY = "covariates only"

#: The arguments that a model without genes takes from the model that it stands beside.
SHARED_ARGUMENTS = ("link", "positive", "variance", "family", "intercept_prior", "backend")
COVARIATE_ARGUMENTS = ("covariate_prior", "components")


@contextmanager
def quietly() -> Iterator[None]:
    """For inner fits. They only give means, and the user has heard about the data already."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", DataWarning)
        yield


def reference(like: Any, kind: Kind, covariates: bool = True) -> BayesDR:
    """The model without genes. It takes the family and prior of `like`, which are compiled."""
    like = getattr(like, "settings_", like) if isinstance(like, BayesDR) else ESTIMATORS[kind]()
    taken = SHARED_ARGUMENTS + COVARIATE_ARGUMENTS if covariates else SHARED_ARGUMENTS
    arguments = {name: value for name, value in like.get_params().items() if name in taken}
    prior: Any = Recipe.checked(like).prior
    prior = "stacking" if isinstance(prior, Distribution) else prior
    return ESTIMATORS[kind]("none", prior=prior, scale="as_is", **arguments)


def without_genes(data: Aligned, covariates: bool = True) -> Aligned:
    """The samples with one stand-in column for X, which spares preparing the real one.

    Its values alternate within each cohort, so that it is never constant and no sample is unusual.
    """
    samples = data.matrix.samples
    place = pd.Series(data.cohort_codes).groupby(data.cohort_codes).cumcount().to_numpy()
    matrix = Matrix(place[:, None] % 2.0, samples, pd.RangeIndex(1), data.matrix.labelled)
    kept = data.covariates if covariates else data.covariates.iloc[:, :0]
    return replace(data, matrix=matrix, covariates=kept, reading=replace(data.reading, scale=None))


def has_formula(response: Response, targets: list[Target]) -> bool:
    """Whether the base rate follows from sums of y, so that no model need be sampled."""
    return response.sums(targets[0].take(np.arange(1))) is not None


def base_rate_in_fold(response: Response, targets: list[Target], fold: Fold, prob: float) -> Tables:
    """From the training samples of a held-out sample's cohort, or from all if it has none."""
    tables = []
    for target in targets:
        by_cohort = _totals(response, target, target.cohorts, fold.train)
        seen = np.isin(target.cohorts[fold.test], target.cohorts[fold.train])
        totals = np.where(
            seen[:, None], by_cohort[fold.test], _sums(response, target)[fold.train].sum(axis=0)
        )
        tables.append(response.base_rate(totals, target.take(fold.test), prob))
    return tables


def base_rate_left_out(response: Response, targets: list[Target], prob: float) -> Tables:
    """The same for leaving out each group in turn."""
    tables = []
    for target in targets:
        units = target.groups * (target.cohorts.max() + 1) + target.cohorts
        own = _totals(response, target, units)
        others = _totals(response, target, target.cohorts) - own
        is_alone = np.bincount(target.cohorts)[target.cohorts] == np.bincount(units)[units]
        others[is_alone] = _sums(response, target).sum(axis=0) - own[is_alone]
        tables.append(response.base_rate(others, target, prob))
    return tables


def _sums(response: Response, target: Target) -> Array:
    sums = response.sums(target)
    assert sums is not None
    return sums


def _totals(
    response: Response, target: Target, codes: Array, rows: Array | slice = slice(None)
) -> Array:
    """For each sample, the total of the sums of those `rows` that have its code."""
    sums = _sums(response, target)
    totals = np.zeros((codes.max() + 1, sums.shape[1]))
    np.add.at(totals, codes[rows], sums[rows])
    return totals[codes]
