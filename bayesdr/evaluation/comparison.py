"""Any set of models on the same held-out samples, in ArviZ's comparison table."""

import warnings
from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr
from sklearn.base import clone

from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.kinds import ESTIMATORS
from bayesdr.evaluation.candidates import as_estimator, by_name, checked, unsuited
from bayesdr.evaluation.cross_validation import Trial
from bayesdr.evaluation.quick import difference_in_data, loo
from bayesdr.evaluation.references import BASE_RATE, COVARIATES_ONLY, quietly
from bayesdr.evaluation.result import Performance
from bayesdr.evaluation.summaries import summed
from bayesdr.evaluation.verdict import LEVEL, paired_pvalue, signal_pvalue
from bayesdr.preparation.inputs import DataWarning
from bayesdr.responses import Kind

PERMUTATION, PAIRED = "permutation test", "paired test on the held-out samples"


class Comparison(pd.DataFrame):
    """ArviZ's comparison table, best model first. Whatever is derived from it is a DataFrame.

    Attributes
    ----------
    results : each model's `CrossValidation`, by name.
    left_out : the reason for each model that does not suit the response, by name.
    pvalue : with covariates, that of a test of whether the genes add to them; else None.
    tested, test : the model that was tested, and how.
    """

    _metadata = ["results", "left_out", "pvalue", "tested", "test"]  # noqa: RUF012

    results: dict[str, Performance]
    left_out: dict[str, str]
    pvalue: float | None
    tested: str | None
    test: str

    @property
    def genes_add(self) -> bool | None:
        """Whether the genes add to the covariates, at the 5% level; None without covariates."""
        return None if self.pvalue is None else self.pvalue <= LEVEL

    @property
    def notes(self) -> list[str]:
        """What the table does not show, in sentences."""
        notes = [f"Method: {self.results[BASE_RATE].method}."]
        if self.pvalue is not None:
            verdict = "The genes add" if self.genes_add else "No evidence that the genes add"
            evidence = f"{self.test} with {self.tested!r}, p = {self.pvalue:.3f}"
            notes.append(f"{verdict} to the covariates ({evidence}).")
            ours = self.results.get(str(self.tested))
            if self.genes_add and ours and ours.elpd <= self.results[COVARIATES_ONLY].elpd:
                notes.append("Yet they add too little for that model to predict better.")
        notes += [f"Left out: {name!r} {reason}" for name, reason in self.left_out.items()]
        own = [name for name in self.results if name not in (BASE_RATE, COVARIATES_ONLY)]
        return notes + [f"{name}: {note}" for name in own for note in self.results[name].notes]

    def __repr__(self) -> str:
        shown = pd.DataFrame(self).drop(columns=["p", "diag_diff", "diag_elpd"], errors="ignore")
        table = shown.to_string(float_format="{:.2f}".format, na_rep="")
        return "\n".join([table, "", *self.notes])

    def _repr_html_(self) -> str:
        table = pd.DataFrame(self).to_html(float_format="{:.2f}".format, na_rep="")
        return table + "".join(f"<p>{escape(note)}</p>" for note in self.notes)


def compare(
    models: Any,
    X: Any = None,
    y: Any = None,
    cv: Any = 10,
    *,
    covariates: Any = None,
    groups: Any = None,
    cohorts: Any = None,
    repeats: int = 1,
    kind: Kind | None = None,
    times: Any = None,
    prob: float = 0.9,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> Comparison:
    """Rank models by held-out log density, beside the base rate and the covariates alone.

    Parameters
    ----------
    models : a dict or list of bayesdr estimators, scikit-learn estimators, and names or paths of
        model files. Without X and y they must be fitted bayesdr models, and `loo` compares them.
    kind : "classes", "continuous" or "survival", where y could be read in more than one way.

    The other parameters are those of `cross_validate`.

    Returns
    -------
    Comparison
        A DataFrame with a row for each model, best first.

    Examples
    --------
    >>> X, y = bdr.datasets.load_leukemia()
    >>> bdr.compare(["logit", "dlda"], X, y, cv=5)
    """
    named = by_name(models)
    if X is None:
        others = y, covariates, groups, cohorts, times
        if any(given is not None for given in others) or (cv, repeats) != (10, 1):
            raise ValueError(
                "y, cv, covariates, groups, cohorts, repeats and times need X as well."
            )
        return _quick(named, prob, n_jobs)
    data, study = checked(list(named.values()), X, y, covariates, groups, cohorts, kind)
    response = study.encoding.response
    left_out = {name: why for name, model in named.items() if (why := unsuited(model, response))}
    reasons = " ".join(f"{name!r} {why}" for name, why in left_out.items())
    if len(left_out) == len(named):
        raise ValueError(f"No model suits the response: {reasons}")
    if left_out:
        warnings.warn(f"Left out of the comparison: {reasons}", DataWarning, stacklevel=2)
    estimators = {
        name: as_estimator(model, response.kind, random_state)
        for name, model in named.items()
        if name not in left_out
    }
    trial = Trial.planned(data, study, cv, repeats, times, prob, random_state)
    table = _table(trial.run(estimators, n_jobs), left_out)
    if COVARIATES_ONLY in table.results:
        _add_verdict(table, estimators, trial, n_jobs)
    return table


def _add_verdict(
    table: Comparison, estimators: dict[str, Any], trial: Trial, n_jobs: int | None
) -> None:
    """Test the first model, not the best: choosing by the results would break the test's level.

    The permutation test uses all samples, so it serves only a table that does so too.
    """
    with_genes = {k: v for k, v in estimators.items() if getattr(v, "uses_genes", True)}
    ours = [name for name, model in with_genes.items() if isinstance(model, BayesDR)]
    if trial.holds_out_everyone and trial.knows_cohorts:
        table.tested = ours[0] if ours else "default"
        model = estimators[ours[0]] if ours else ESTIMATORS[trial.study.encoding.response.kind]()
        with quietly():
            table.pvalue = signal_pvalue(clone(model)._fit(trial.data, rough=True), n_jobs)
    elif with_genes:
        table.tested, table.test = [*ours, *with_genes][0], PAIRED
        table.pvalue = paired_pvalue(table.results[table.tested], table.results[COVARIATES_ONLY])


def _quick(models: dict[str, Any], prob: float, n_jobs: int | None) -> Comparison:
    for name, model in models.items():
        if not isinstance(model, BayesDR) or not model.__sklearn_is_fitted__():
            raise ValueError(
                f"{name!r} is not a fitted bayesdr model. Pass X and y to cross-validate it."
            )
    first, *others = models
    for name in others:
        if difference := difference_in_data(models[first], models[name]):
            raise ValueError(
                f"{first!r} and {name!r} were fitted to different {difference}, so their log "
                "densities cannot be compared."
            )
    results: dict[str, Performance] = {name: loo(model, prob) for name, model in models.items()}
    base = results[first].base
    assert base is not None
    adjusted = {n: m for n, m in models.items() if m.training_data().covariates.shape[1]}
    tested = next((name for name, model in adjusted.items() if model.uses_genes), None)
    if adjusted:
        result = results[tested or next(iter(adjusted))]
        results[COVARIATES_ONLY] = result.covariates_only or result
    table = _table(results | {BASE_RATE: base}, {})
    if tested:
        table.tested, table.pvalue = tested, signal_pvalue(models[tested], n_jobs)
    return table


def _table(results: Mapping[str, Performance], left_out: dict[str, str]) -> Comparison:
    import xarray as xr
    from arviz_stats import ELPDDataLOOKFold
    from arviz_stats import compare as stacked

    pointwise = pd.DataFrame({name: result.pointwise for name, result in results.items()})
    n_groups = round(len(pointwise) / len(pointwise.index.unique("repeat")))
    # Stacking weights ignore a shift of each row, and without one its densities can underflow.
    shifted = pointwise.sub(pointwise.max(axis=1), axis=0).clip(lower=-30)
    elpds = {
        name: ELPDDataLOOKFold(
            elpd=result.elpd,
            se=result.se,
            p=np.nan,
            elpd_i=xr.DataArray(shifted[name].to_numpy()),
            n_data_points=n_groups,
            n_folds=result.predictions["fold"].nunique(),
            n_samples=1000,
            scale="log",
            warning=False,
            good_k=np.nan,
        )
        for name, result in results.items()
    }
    table = Comparison(stacked(elpds, round_to="none").rename_axis("model"))
    # ArviZ took every repeat for new samples.
    gaps = pointwise[table.index].sub(pointwise[table.index[0]], axis=0)
    diff, dse = np.transpose([summed(gaps[name]) for name in table.index])
    table["elpd_diff"], table["dse"] = diff, dse
    table["p_worse"] = np.where(diff < 0, ndtr(-diff / (dse + 1e-12)), np.nan)
    doubts = [diff == 0, np.full(len(diff), n_groups < 100), diff > -4]
    table["diag_diff"] = np.select(doubts, ["", "N < 100", "|elpd_diff| < 4"], "")
    for metric, values in pd.DataFrame({n: r.headline for n, r in results.items()}).iterrows():
        table[metric] = values
    table.results = {name: results[name] for name in table.index}
    table.left_out, table.pvalue, table.tested, table.test = left_out, None, None, PERMUTATION
    return table
