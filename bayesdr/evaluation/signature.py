"""The smallest panel of top genes that predicts as well as the whole model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.spelling import listed
from bayesdr._util.tasks import progress
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.recipe import Recipe
from bayesdr.evaluation.panels import Panels, panel_estimator
from bayesdr.evaluation.quick import scorer_for, targets_of
from bayesdr.evaluation.references import quietly, reference
from bayesdr.evaluation.result import Performance
from bayesdr.evaluation.reweighing import Columns, no_columns, reweighed
from bayesdr.evaluation.splitting import make_folds
from bayesdr.evaluation.summaries import summed
from bayesdr.evaluation.verdict import LEVEL, brief_signal_tests
from bayesdr.reduction.signal import SignalTest

SIZES = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100, 200, 500, 1000)
PROB = 0.9


@dataclass(frozen=True, eq=False, repr=False)
class Signature:
    """The result of `signature`.

    Attributes
    ----------
    genes : the panel, most relevant first. It is empty if the genes were not shown to help.
    curve : for each `size`, the out-of-sample `elpd`, the `se` of its gain over no genes, the
        difference from the whole model (`elpd_diff`, `dse`), whether that is `within` the
        `margin`, and metrics.
    model : a fitted model that needs only the panel; for counts, also a `library_size` column.
    pvalue : the whole model's permutation test for signal.
    """

    genes: pd.Index
    curve: pd.DataFrame
    model: BayesDR
    pvalue: float

    @property
    def size(self) -> int:
        return len(self.genes)

    @property
    def margin(self) -> float:
        """How much elpd a panel may lose."""
        return _margin(self.curve)

    def __repr__(self) -> str:
        whole = self.curve["size"].iloc[-1]
        if self.pvalue > LEVEL:
            head = f"No signature: the genes show no signal (permutation p = {self.pvalue:.2f})."
        elif not self.size:
            head = "No signature: neither a panel nor the model predicts better than no genes."
        elif self.size == whole:
            head = f"No smaller panel is within one standard error of the model's {whole:,} genes."
        else:
            head = (
                f"A panel of {self.size:,} of the {whole:,} genes predicts within one standard "
                f"error of the whole model: {listed(self.genes, 20)}."
            )
        return f"{head}\n\n{self.curve.to_string(index=False, float_format='{:.2f}'.format)}"


def signature(
    model: BayesDR,
    *,
    sizes: Iterable[int] | None = None,
    cv: Any = 10,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> Signature:
    """Find the fewest top genes whose elpd is within one standard error of the whole model's.

    In each fold the reduction is refitted, its genes are ranked, and `Stack` on each top panel
    gives terms for the held-out samples. A panel's GLM is fitted to those terms, so it knows what
    choosing genes costs. A panel must also keep half of the whole model's gain over no genes.

    Parameters
    ----------
    sizes : the panel sizes to try, besides none and all. By default they rise from 1 to 1,000,
        and the search stops at the first that is good enough.
    cv : as in `cross_validate`; it must hold every sample out once.
    n_jobs : joblib workers; by default the model's own.

    Returns
    -------
    Signature
        The panel's `genes`, a `model` that needs only those, and the `curve` that chose them.

    Examples
    --------
    >>> X, y = bdr.datasets.load_leukemia()
    >>> panel = bdr.BayesDRClassifier().fit(X, y).signature()
    >>> panel.model.predict_proba(X[panel.genes])
    """
    data, tries_all = model.training_data(), sizes is not None
    sizes = list(SIZES if sizes is None else sizes)
    if not model.uses_genes:
        raise ValueError("This model uses no genes, so it has no signature.")
    if not sizes or not all(isinstance(size, Integral) and size > 0 for size in sizes):
        raise ValueError(f"sizes must be positive whole numbers, not {sizes!r}.")
    n_jobs = model.n_jobs if n_jobs is None else n_jobs
    folds = make_folds(cv, data, targets_of(model)[0], 1, random_state)[0]
    tested = np.concatenate([fold.test for fold in folds])
    if not np.array_equal(np.sort(tested), np.arange(len(data.y))):
        raise ValueError("For a signature, cv must hold every sample out exactly once.")

    relevance = _relevance(model, n_jobs)
    ranked, used = relevance.index, int((relevance > 0).sum())
    sizes = sorted({min(size, used) for size in sizes} - {0, len(ranked)})
    scorer, (tests, pvalue) = scorer_for(model, PROB), brief_signal_tests(model, n_jobs)
    with quietly():
        panels = Panels.ranked(model, folds, max(sizes, default=1))
        columns, own = {}, Recipe.checked(model.settings_)
        results: dict[int, Performance] = {
            0: reweighed(model, panels.recipe, no_columns(model), scorer),
            len(ranked): reweighed(model, own, panels.whole, scorer),
        }

        def is_enough(size: int) -> bool:
            columns[size] = panels.columns(size, n_jobs)
            results[size] = reweighed(model, panels.recipe, columns[size], scorer)
            return bool(_differences(results).loc[size, "within"])

        _search(sizes, is_enough, tries_all)
        curve = _curve(results)
        within = curve["size"][curve["within"]]
        size = int(within.iloc[0]) if pvalue <= LEVEL and len(within) else 0
        if size in columns:
            model = _panel_model(model, ranked[:size], columns[size], tests)
        elif not size:
            model = _no_genes(model)
    return Signature(ranked[:size], curve, model, pvalue)


def _search(sizes: list[int], is_enough: Callable[[int], bool], tries_all: bool) -> None:
    """Try every second size until one is enough, and then the one before it; or try them all."""
    for k in progress(range(0, len(sizes), 1 if tries_all else 2), "Panels"):
        if is_enough(sizes[k]) and not tries_all:
            if k:
                is_enough(sizes[k - 1])
            return
    if not tries_all and len(sizes) % 2 == 0 and sizes:
        is_enough(sizes[-1])


def _relevance(model: BayesDR, n_jobs: int | None) -> pd.Series:
    """Summed over the responses, largest first."""
    values = np.sum([fit.resampled(n_jobs).mean_relevance for fit in model.fits_], axis=0)
    genes = model.encoding_.preparation.genes
    return pd.Series(values, genes).sort_values(ascending=False, kind="stable")


def _no_genes(model: BayesDR) -> BayesDR:
    own = model.settings_.get_params()
    kept = {name: own[name] for name in ("scale", "counts", "covariates", "draws", "chains")}
    return reference(model, model.kind).set_params(**kept).fit(model.training_data())


def _panel_model(
    model: BayesDR, genes: pd.Index, columns: list[Columns], tests: list[SignalTest]
) -> BayesDR:
    """The default model on the genes, its GLM fitted to terms for which they were chosen anew."""
    panel = panel_estimator(model, genes)._fit(model.training_data(), [c.values for c in columns])
    panel.encoding_.notes.append(
        "These genes were chosen on these samples, by signature(). The probabilities and the "
        "held-out figures allow for that choice; refitting or cross-validating this model on the "
        "same samples would not."
    )
    # The signal test and the effects come from all genes: on the winners alone they would err.
    kept = model.encoding_.preparation.genes.get_indexer(panel.encoding_.preparation.genes)
    for part, fit, test in zip(panel.fits_, model.fits_, tests, strict=True):
        part.signal, part.effects = test, fit.gene_effects().take(kept)
    return panel


def _curve(results: dict[int, Performance]) -> pd.DataFrame:
    curve = _differences(results)
    return curve.join(pd.DataFrame({k: v.headline for k, v in results.items()}).T).reset_index()


def _differences(results: dict[int, Performance]) -> pd.DataFrame:
    """Only differences of elpd decide, since a density itself depends on the unit of y."""
    nothing, whole, rows = results[0], results[max(results)], {}
    for size, result in sorted(results.items()):
        se = summed(result.pointwise - nothing.pointwise)[1]
        rows[size] = result.elpd, se, *summed(result.pointwise - whole.pointwise)
    columns = ["elpd", "se", "elpd_diff", "dse"]
    curve = pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("size")
    helps = curve["elpd"] > nothing.elpd
    return curve.assign(within=helps & (curve["elpd_diff"] >= -_margin(curve)))


def _margin(curve: pd.DataFrame) -> float:
    """One standard error of the whole model's gain over no genes, but at most half of that gain."""
    gain = -curve["elpd_diff"].iloc[0]
    return float(np.clip(gain / 2, 0, curve["se"].iloc[-1]))
