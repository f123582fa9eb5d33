"""Out-of-fold terms of a whole model and of panels of its top genes, ranked anew in each fold."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import clone

from bayesdr._util.arrays import Array
from bayesdr._util.tasks import run_tasks
from bayesdr._util.threads import short_calls
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.fit import Fit
from bayesdr.estimators.recipe import Recipe
from bayesdr.evaluation.reweighing import Columns, aim_of, fitted_learner
from bayesdr.evaluation.splitting import Fold
from bayesdr.genes.relevance import closeness
from bayesdr.reduction import Reduction
from bayesdr.samples.target import Target

#: A panel is modelled in the default way, whatever chose its genes.
PLAIN = {"reduction": "auto", "prior": None, "screen": None, "degree": 1, "crossfit": True}


@dataclass(frozen=True, eq=False)
class Panels:
    """The folds of a fitted model, each with its own ranking of the genes.

    Attributes
    ----------
    whole : for each response, the whole model's out-of-fold columns.
    X : the genes that some fold ranks high, prepared as a panel's are.
    rankings : for each fold, columns of X, most relevant first.
    """

    recipe: Recipe
    folds: list[Fold]
    whole: list[Columns]
    X: Array
    rankings: list[Array]
    aims: list[Target]

    @classmethod
    def ranked(cls, model: BayesDR, folds: list[Fold], largest: int) -> "Panels":
        whole, relevance = zip(*(_refitted(model, fit, folds) for fit in model.fits_), strict=True)
        tops = np.argsort(-np.sum(relevance, axis=0), axis=1, kind="stable")[:, :largest]
        used, places = np.unique(tops, return_inverse=True)
        training = model.fits_[0].trained()
        X = training.X[:, used]
        if training.library_sizes is not None or training.gaps is not None:
            # A panel's libraries are measured by their totals, and no other gene fills its gaps.
            genes = model.encoding_.preparation.genes[used]
            study = panel_estimator(model, genes)._study(model.training_data())
            X = study.X[:, study.genes.get_indexer(genes)]
        recipe = Recipe.checked(panel_estimator(model, None))
        aims = [aim_of(model, recipe, fit.trained().target) for fit in model.fits_]
        return cls(recipe, folds, list(whole), X, list(places.reshape(tops.shape)), aims)

    def columns(self, size: int, n_jobs: int | None) -> list[Columns]:
        """For each response, the out-of-fold columns of the top `size` genes."""
        tasks = [(fold, top[:size]) for fold, top in zip(self.folds, self.rankings, strict=True)]
        shared = self.recipe.reduction, self.X, self.aims
        with short_calls(len(self.X)):
            by_fold = list(run_tasks(_panel, shared, tasks, n_jobs, "Folds"))
        return [_joined(pieces, self.folds) for pieces in zip(*by_fold, strict=True)]


def panel_estimator(model: BayesDR, genes: pd.Index | None) -> BayesDR:
    return clone(model.settings_).set_params(genes=genes if genes is None else list(genes), **PLAIN)


def _refitted(model: BayesDR, fit: Fit, folds: list[Fold]) -> tuple[Columns, Array]:
    """The reduction's out-of-fold columns, and the genes' relevance in each fold."""
    training, pieces, relevance = fit.trained(), [], []
    aim = aim_of(model, Recipe.checked(model.settings_), training.target)
    learner = fitted_learner(fit.reduction, training.X, aim, training.blocks)
    mix = fit.mix(fit.posterior.flat("gamma").mean(axis=0))
    with short_calls(len(aim)):
        projections = learner.refit(aim, [fold.train for fold in folds])
        for fold, projection in zip(folds, projections, strict=True):
            values = projection(training.X[fold.test], aim.covariates[fold.test])
            pieces.append(Columns(values, fit.reduction.term_names()))
            basis = projection.directions @ mix if fit.combined else projection.directions
            relevance.append(closeness(basis, fit.sd))
    return _joined(tuple(pieces), folds), np.array(relevance)


def _panel(
    shared: tuple[Reduction, Array, list[Target]], task: tuple[Fold, Array]
) -> list[Columns]:
    (reduction, X, aims), (fold, genes) = shared, task
    X, found = X[:, genes], []
    for aim in aims:
        fitted = fitted_learner(reduction, X[fold.train], aim.take(fold.train), None).reduction
        values = fitted.projection(X[fold.test], aim.covariates[fold.test])
        found.append(Columns(values, fitted.term_names()))
    return found


def _joined(pieces: tuple[Columns, ...], folds: list[Fold]) -> Columns:
    order = np.argsort(np.concatenate([fold.test for fold in folds]))
    return Columns(np.concatenate([piece.values for piece in pieces])[order], pieces[0].names)
