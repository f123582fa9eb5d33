"""A fitted model's GLM, fitted again to other out-of-fold terms of the same samples.

This scores a part of the genes at the cost of one short chain, with no new reading or preparation.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr._util.threads import short_calls
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.fit import Fit, reduction_target
from bayesdr.estimators.recipe import TERM_DECIMALS, Recipe
from bayesdr.estimators.terms import Terms
from bayesdr.evaluation.quick import as_result, targets_of
from bayesdr.evaluation.result import CrossValidation
from bayesdr.evaluation.scoring import Scorer
from bayesdr.glm import GLM
from bayesdr.glm.components import GeneTerms
from bayesdr.glm.predictive import Predictive
from bayesdr.reduction import Reduction
from bayesdr.reduction.base import Learner
from bayesdr.samples.target import Target


@dataclass(frozen=True, eq=False)
class Columns:
    """A reduction's out-of-fold values for one response (samples × columns), and its terms."""

    values: Array
    names: list[str]


def aim_of(model: BayesDR, recipe: Recipe, target: Target) -> Target:
    """What the recipe's reduction is to predict."""
    response, reduction = model.encoding_.response, recipe.reduction
    family = response.family(recipe.settings._family(response), reduction.stacked)
    return reduction_target(target, reduction, family.per_class)


def fitted_learner(reduction: Reduction, X: Array, aim: Target, blocks: Array | None) -> Learner:
    learner = reduction.copy_for_refit().learner(X, aim.covariates, blocks)
    with short_calls(len(aim)):
        learner.fit(aim)
    return learner


def no_columns(model: BayesDR) -> list[Columns]:
    return [Columns(np.empty((len(target), 0)), []) for target in targets_of(model)]


def reweighed(
    model: BayesDR, recipe: Recipe, columns: list[Columns], scorer: Scorer
) -> CrossValidation:
    """Quick leave-one-out of the recipe's GLM on these columns, with the model's covariates."""
    response, targets = model.encoding_.response, targets_of(model)
    tables = [
        scorer.left_out(_draws(model, recipe, fit, its_columns), target, response)
        for fit, its_columns, target in zip(model.fits_, columns, targets, strict=True)
    ]
    return as_result(tables, model.training_data(), targets[0], response, scorer)


def _draws(model: BayesDR, recipe: Recipe, fit: Fit, columns: Columns) -> Predictive:
    training, settings, response = fit.trained(), recipe.settings, model.encoding_.response
    weights = training.target.centring_weights
    terms = Terms.learn(columns.values, columns.names, settings.degree, weights)
    inputs = replace(training.inputs, terms=terms(columns.values).round(TERM_DECIMALS) + 0.0)
    family = response.family(settings._family(response), inputs.terms.ndim == 3)
    others = [part for part in fit.posterior.components if not isinstance(part, GeneTerms)]
    glm = GLM(family, recipe.prior, inputs, training.target, others)
    posterior = glm.sample(
        settings.draws, settings.chains, fit.seed, backend=settings.backend, rough=True
    )
    return Predictive(posterior, posterior.eta(glm.inputs))
