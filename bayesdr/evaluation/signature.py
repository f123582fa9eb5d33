"""The smallest panel of top genes that predicts as well as the whole model."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed
from bayesdr._util.tasks import progress, run_tasks
from bayesdr._util.threads import short_calls
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.new_samples import held_out_samples
from bayesdr.evaluation.candidates import reference
from bayesdr.evaluation.comparison import LEVEL, signal_pvalue
from bayesdr.evaluation.result import CrossValidation, summed
from bayesdr.evaluation.scoring import score
from bayesdr.evaluation.splitting import Fold, make_folds
from bayesdr.evaluation.validation import held_out, labelled, parts, quietly
from bayesdr.genes.effects import Effects
from bayesdr.reduction import Stack
from bayesdr.reduction.base import spare
from bayesdr.samples.target import Target
from bayesdr.study.study import Aligned, as_study

SIZES = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100, 200, 500, 1000)
PROB = 0.9
FOLD_RESAMPLES = 20


@dataclass(frozen=True, eq=False, repr=False)
class Signature:
    """The result of `signature`.

    Attributes
    ----------
    genes : the panel, most relevant first. It is empty if the genes were not shown to help.
    curve : for each `size`, the out-of-sample `elpd` and its `se`, the difference from the whole
        model (`elpd_diff`, `dse`), whether that is `within` the whole model's `se`, and metrics.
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

    def __repr__(self) -> str:
        whole = self.curve["size"].iloc[-1]
        if self.pvalue > LEVEL:
            head = f"No signature: the genes show no signal (permutation p = {self.pvalue:.2f})."
        elif not self.size:
            head = "No signature: the model without genes is within one standard error of this one."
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
    sizes: Iterable[int] = SIZES,
    cv: Any = 10,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> Signature:
    """Find the fewest top genes whose elpd is within one standard error of the whole model's.

    In each fold the model is refitted, its genes are ranked, and `Stack` on each top panel gives
    terms for the held-out samples. A panel's GLM is fitted to those terms, so it knows what
    choosing genes costs.

    Parameters
    ----------
    sizes : the panel sizes to try, besides none and all.
    cv : as in `cross_validate`; it must hold every sample out once.
    n_jobs : joblib workers; by default the model's own.
    """
    data, sizes = model.training_data(), list(sizes)
    if not model.uses_genes:
        raise ValueError("This model uses no genes, so it has no signature.")
    if not sizes or not all(isinstance(size, Integral) and size > 0 for size in sizes):
        raise ValueError(f"sizes must be positive whole numbers, not {sizes!r}.")
    n_jobs = model.n_jobs if n_jobs is None else n_jobs
    target, preparation = model.fits_[0].trained().target, model.encoding_.preparation
    folds = make_folds(cv, data, target, 1, random_state)[0]
    tested = np.concatenate([fold.test for fold in folds])
    if not np.array_equal(np.sort(tested), np.arange(len(target))):
        raise ValueError("For a signature, cv must hold every sample out exactly once.")

    relevance = _relevance(model)
    ranked, used = relevance.index, int((relevance > 0).sum())
    sizes = sorted({min(size, used) for size in sizes} - {0, len(ranked)})
    template = clone(model.settings_).set_params(counts=preparation.counts is not None)
    job = _Job(template, data, preparation.genes, sizes)
    with quietly():
        tables, terms = zip(*run_tasks(_fold, job, folds, n_jobs, "Folds"), strict=True)
        models = {0: reference(model, model.kind).set_params(counts=template.counts).fit(data)}
        for k, size in enumerate(progress(sizes, "Panels")):
            pieces = [fold[k] for fold in terms]
            models[size] = _panel_model(template, data, ranked[:size], pieces, tested)

    nothing = held_out(models[0], PROB, None)
    results = {size: held_out(panel, PROB, nothing) for size, panel in models.items()}
    results[0] = results[0] if data.covariates.shape[1] else nothing
    response = model.encoding_.response
    predictions = labelled(list(tables), folds, data, target, response)
    results[len(ranked)] = CrossValidation(predictions, response, "folds", PROB, nothing)
    curve, pvalue = _curve(results), signal_pvalue(model, n_jobs)
    size = int(curve["size"][curve["within"]].iloc[0]) if pvalue <= LEVEL else 0
    if size in sizes:
        _inherit(models[size], model)
    return Signature(ranked[:size], curve, models.get(size, model), pvalue)


def _inherit(panel: BayesDR, model: BayesDR) -> None:
    """Take the signal test and the effects from all genes: on the winners alone they would err."""
    kept = model.encoding_.preparation.genes.get_indexer(panel.encoding_.preparation.genes)
    for part, fit in zip(panel.fits_, model.fits_, strict=True):
        effects = fit.gene_effects()
        part.signal = fit.signal
        part.effects = Effects(**{k: v[..., kept] for k, v in asdict(effects).items()})


def _relevance(model: BayesDR) -> pd.Series:
    """Summed over the responses, largest first."""
    values = np.sum([fit.resampled().mean_relevance for fit in model.fits_], axis=0)
    genes = model.encoding_.preparation.genes
    return pd.Series(values, genes).sort_values(ascending=False, kind="stable")


@dataclass(frozen=True, eq=False)
class _Job:
    model: BayesDR
    data: Aligned
    genes: pd.Index
    sizes: list[int]


def _fold(job: _Job, fold: Fold) -> tuple[list[pd.DataFrame], list[list[Array]]]:
    """The whole model's held-out rows, and the held-out terms for each size and response."""
    train, test = parts(job.data, fold)
    with quietly():
        model = clone(job.model).set_params(n_resamples=FOLD_RESAMPLES).fit(train)
        tables = score(model, held_out_samples(model.encoding_, test), test, PROB)
        ranked = _relevance(model).index
        ranked = ranked.append(job.genes.difference(ranked, sort=False))
        study = as_study(
            train,
            None,
            kind=model.kind,
            positive=getattr(model, "positive", None),
            counts=model.counts,
            genes=ranked[: max(job.sizes, default=1)],
        )
        new = held_out_samples(study.encoding, test).X
        covariates = study.encoding.targets(test)[0].covariates

    def panel(size: int, target: Target) -> Array:
        learner = spare(Stack()).learner(study.X[:, :size], target.covariates)
        with short_calls(len(target)):
            return learner.fit(target)(new[:, :size], covariates)

    return tables, [[panel(size, target) for target in study.targets] for size in job.sizes]


def _panel_model(
    template: BayesDR, data: Aligned, genes: pd.Index, folds: list[list[Array]], tested: Array
) -> BayesDR:
    """The default model on the genes, its GLM fitted to terms for which they were chosen anew."""
    plain = {"reduction": "auto", "prior": None, "screen": None, "degree": 1, "crossfit": True}
    columns = [np.concatenate(pieces)[np.argsort(tested)] for pieces in zip(*folds, strict=True)]
    model = clone(template).set_params(genes=genes.tolist(), **plain)._fit(data, columns)
    model.encoding_.notes.append(
        "These genes were chosen on these samples, by signature(). The probabilities and the "
        "held-out figures allow for that choice; refitting or cross-validating this model on the "
        "same samples would not."
    )
    return model


def _curve(results: dict[int, CrossValidation]) -> pd.DataFrame:
    whole, records = results[max(results)], []
    for size, result in results.items():
        diff, dse = summed(result.pointwise - whole.pointwise)
        records.append(
            {"size": size, "elpd": result.elpd, "se": result.se, "elpd_diff": diff, "dse": dse}
            | {"within": diff >= -whole.se}
            | result.headline
        )
    return pd.DataFrame(records)
