"""What each of several omics adds to a model's predictions."""

from functools import cache

import numpy as np
import pandas as pd

from bayesdr._util.intervals import check_probability
from bayesdr._util.threads import short_calls
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.fit import Fit
from bayesdr.estimators.recipe import Recipe
from bayesdr.evaluation.quick import left_out, scorer_for
from bayesdr.evaluation.references import quietly
from bayesdr.evaluation.result import Performance
from bayesdr.evaluation.reweighing import Columns, aim_of, no_columns, reweighed
from bayesdr.reduction.crossfit import cross_fitted


def block_contributions(model: BayesDR, prob: float = 0.9) -> pd.DataFrame:
    """How much better the model predicts with each block than without it.

    The reduction is cross-fitted again without the block, on the model's own folds, and both
    models are scored by `loo`. Blocks that say the same thing each add little: see `alone`.

    Returns
    -------
    DataFrame
        By block and metric (the AUC, R² or concordance, and the log loss): the whole model's value
        minus that `without` the block as `estimate`, with `lower`, `upper` and `se`; the block's
        value `alone`; and its number of `genes`. Covariates stay in every model.

    Examples
    --------
    >>> study = bdr.datasets.simulate(60, 200)
    >>> blocks = {"mrna": study.X.iloc[:, :150], "protein": study.X.iloc[:, 150:]}
    >>> bdr.evaluation.block_contributions(bdr.BayesDRClassifier().fit(blocks, study.y))
    """
    check_probability(prob)
    model.training_data()
    if not has_block_contributions(model):
        raise ValueError(
            "This needs a model of several omics, whose genes were not chosen by signature()."
        )
    if (key := f"block contributions at {prob}") not in model._cache:
        model._cache[key] = _contributions(model, prob)
    return model._cache[key].copy()


def _contributions(model: BayesDR, prob: float) -> pd.DataFrame:
    blocks = np.asarray(model.encoding_.preparation.blocks)
    names, scorer = tuple(pd.unique(blocks)), scorer_for(model, prob)
    recipe = Recipe.checked(model.settings_)

    @cache
    def result(kept: tuple[str, ...]) -> Performance:
        if kept == names and model.settings_.crossfit:
            return left_out(model, scorer)
        genes = np.isin(blocks, kept)
        columns = [_columns(model, recipe, fit, genes) for fit in model.fits_] if kept else None
        return reweighed(model, recipe, columns or no_columns(model), scorer)

    tables = {}
    with quietly():
        for name in names:
            without = result(tuple(other for other in names if other != name))
            tables[name] = (
                result(names)
                .minus(without)
                .assign(
                    without=without.metrics["estimate"],
                    alone=result((name,)).metrics["estimate"],
                    genes=int((blocks == name).sum()),
                )
            )
    table = pd.concat(tables, names=["block"])
    if "response" not in table.index.names:
        return table
    return table.swaplevel("block", "response").loc[model.encoding_.response.names]


def has_block_contributions(model: BayesDR) -> bool:
    """Whether the model has several omics, and the samples to judge them honestly."""
    fit, blocks = model.fits_[0], model.encoding_.preparation.blocks
    has_several = blocks is not None and len(pd.unique(blocks)) > 1
    return has_several and model.uses_genes and fit.training is not None and not fit.preselected


def _columns(model: BayesDR, recipe: Recipe, fit: Fit, genes: np.ndarray) -> Columns:
    training = fit.trained()
    assert training.blocks is not None
    aim, codes = aim_of(model, recipe, training.target), pd.factorize(training.blocks[genes])[0]
    learner = recipe.reduction.copy_for_refit().learner(training.X[:, genes], aim.covariates, codes)
    with short_calls(len(aim)):
        values = cross_fitted(learner, aim, np.random.default_rng(fit.seed))
    return Columns(values, learner.reduction.term_names())
