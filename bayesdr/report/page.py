"""The report: one HTML page that needs no network and runs no script."""

from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone

from bayesdr import __version__
from bayesdr._util.intervals import check_probability
from bayesdr._util.text import clipped, joined, percent, plain, rounded, shortened
from bayesdr._util.writing import replacing
from bayesdr.estimators.base import BayesDR
from bayesdr.evaluation import CrossValidation, cross_validate, loo
from bayesdr.report import description, figures, quality, validation_figures
from bayesdr.report.findings import Findings, check_validation, small_probability, with_intervals
from bayesdr.report.markup import render
from bayesdr.report.parts import confusion_text, downloads
from bayesdr.report.responses import coefficient_table, rows_of
from bayesdr.report.validation_tables import blocks_table, readable_tables
from bayesdr.study.aligned import Aligned

PARAMETERS = {
    "intercept": "intercept",
    "gamma": "γ",
    "tau": "τ, the terms' total effect",
    "beta": "covariate",
}
#: Variables that a figure shows, or that only serve others.
UNLISTED = ("weight", "global_scale", "log_hazard")
MOST_ENTRIES = 200


def write_report(
    model: BayesDR,
    path: str | PathLike[str],
    *,
    validation: CrossValidation | Callable[[], CrossValidation] | None = None,
    cv: Any = 10,
    top: int = 20,
    prob: float = 0.9,
    fdr: float = 0.1,
    annotation: pd.DataFrame | pd.Series | None = None,
    sets: Any = None,
    signature: Any = None,
    title: str | None = None,
    start: Callable[..., Callable[[], Any]] = partial,
) -> Path:
    """Write the report of a fitted model.

    Parameters
    ----------
    validation : what `cross_validate` returned for this model, if it is at hand; or a function
        that waits for it, which is called once the rest of the page is drawn.
    cv : as in `cross_validate`, which is run when there is no `validation`.
    top : how many genes and sets the tables list. The plots show at most 40.
    prob, fdr, annotation : as in `gene_scores`.
    sets : gene sets as `set_scores` takes them, or its result, to add their section.
    signature : what `model.signature()` returned, to add its curve and panel.
    title : the page's heading.
    start : starts a call elsewhere and returns what waits for it, to share out the drawing.

    Returns
    -------
    The path.

    Examples
    --------
    >>> model.report("report.html", sets="hallmark.gmt")
    """
    model.training_data()
    check_probability(prob)
    check_probability(fdr, "fdr")
    if top < 1:
        raise ValueError(f"top must be at least 1, not {top}.")
    with replacing(path) as draft:
        if not isinstance(sets, pd.DataFrame | None):
            sets = model.set_scores(sets, annotation, prob, fdr)
        if isinstance(validation, CrossValidation):
            check_validation(model, validation)
        everything = Findings.each(model, None, prob=prob, fdr=fdr, annotation=annotation)
        drawn = [start(_model_figures, found, top, signature) for found in everything]
        parts = [_about_model(found, top, sets) for found in everything]
        validation = cross_validation(model, cv, prob) if validation is None else validation
        result = validation() if callable(validation) else validation
        check_validation(model, result)
        for part, found, wait in zip(parts, everything, drawn, strict=True):
            found.validation = result
            part |= _about_performance(found) | wait()
        page = render(
            "report.html",
            title=plain(title or _title(model)),
            size=description.size(model),
            version=__version__,
            interval=percent(prob),
            validation=result,
            study=description.study(model),
            cautions=[plain(line) for line in model.training_data().reading.warnings],
            pipeline=description.pipeline(model),
            methods=plain(description.methods(model, result.method, prob, fdr)),
            adjusted=bool(model.encoding_.covariates),
            parts=parts,
        )
        draft.write_text(page, encoding="utf-8")
    return Path(path).expanduser()


def cross_validation(model: BayesDR, cv: Any, prob: float) -> Callable[[], CrossValidation]:
    """The call that cross-validates a fitted model's whole pipeline on its own training data."""
    if model.fits_[0].preselected:
        return partial(loo, model, prob)  # its terms come from folds that chose the genes anew
    return cross_validation_of(model.settings_, model.training_data(), cv, prob, model.n_jobs)


def cross_validation_of(
    settings: BayesDR, data: Aligned, cv: Any, prob: float, n_jobs: int | None
) -> Callable[[], CrossValidation]:
    """The same call, which can be made before the model is fitted."""
    seed = settings.random_state if isinstance(settings.random_state, int) else 0
    options: dict[str, Any] = {"prob": prob, "n_jobs": n_jobs, "random_state": seed}
    return partial(cross_validate, clone(settings), data, data.y, cv, **options)


def _title(model: BayesDR) -> str:
    preparation = model.encoding_.preparation
    source = "gene expression" if preparation.blocks is None else joined(preparation.block_names)
    names = joined(model.encoding_.response.names, 4)
    return f"Predicting {names} from {source if model.uses_genes else 'no genes'}"


def _about_performance(found: Findings) -> dict[str, Any]:
    """What the page says about one response's cross-validation."""
    tables = readable_tables(found.result)
    return {
        "score": found.model.encoding_.response.score(found.metrics["estimate"]),
        "metrics": found.performance_table,
        "confusion": confusion_text(found.result.confusion),
        "tables": tables if found.blocks is None else [*tables, blocks_table(found.blocks)],
        "performance_figures": validation_figures.pictures(found.result, found.prob),
    }


def _model_figures(found: Findings, top: int, signature: Any) -> dict[str, Any]:
    """About half of one response's figures."""
    return {
        "sample_figures": figures.each_sample(found),
        "used_figures": figures.used_genes(found, top, signature) if found.has_signal else [],
        "quality_figures": figures.samples(found),
        "model_figures": figures.fitted(found),
    }


def _about_model(found: Findings, top: int, sets: pd.DataFrame | None) -> dict[str, Any]:
    """All else that it says about that response."""
    parameters = _parameters(found)
    return {
        "found": found,
        "name": plain(found.response),
        "differing": _differing(found, top) if found.n_selected else None,
        "used": _used(found, top) if found.has_signal else None,
        "sets": None if sets is None else _sets(found, sets, top),
        "quality": [plain(line) for line in quality.findings(found.model, found.response)],
        "parameters": rounded(parameters),
        "parameter_downloads": downloads(parameters),
    }


def _differing(found: Findings, top: int) -> dict[str, Any]:
    genes = found.differing_genes(top)
    return _gene_list(genes, found.readable(genes, ["effect", "lfsr", "rank"])) | {
        "figures": figures.differing_genes(found, top)
    }


def _used(found: Findings, top: int) -> dict[str, Any]:
    genes = found.used_genes(top)
    text = found.readable(genes, ["rank", "p_top", "relevance", "coefficient", "selected"])
    return _gene_list(genes, text)


def _gene_list(genes: pd.DataFrame, text: pd.DataFrame) -> dict[str, Any]:
    notes = genes.get("description", [""] * len(genes))
    leaders = [
        f"{shortened(gene, 30)} ({clipped(note, 17)})" if note else shortened(gene, 30)
        for gene, note in zip(genes.index, notes, strict=True)
    ]
    return {"text": text, "downloads": downloads(genes), "leaders": joined(leaders[:3])}


def _sets(found: Findings, sets: pd.DataFrame, top: int) -> dict[str, Any]:
    table = rows_of(sets, found.response)
    shown = table.head(top).assign(lfsr=lambda rows: rows["lfsr"].map(small_probability))
    names = ["size", "effect", "lfsr", "selected", "relevance"]
    if table["contrast"].nunique() > 1:
        names.append("contrast")
    shown["relevance"] = shown["relevance"].map("{:.1%}".format)
    return {
        "matched": plain(sets.attrs.get("matched", "")),
        "selection": f"{table['selected'].sum():,} of {len(table):,}",
        "text": with_intervals(shown, [*names, "leading_genes"]),
        "downloads": downloads(table.head(top)),
        "figures": figures.gene_sets(found, sets, top),
    }


def _parameters(found: Findings) -> pd.DataFrame:
    """The GLM's variables. Without signal, those of the genes' terms are no finding."""
    posterior, tables = found.fit.posterior, []
    titles = PARAMETERS | posterior.family.reported
    hidden = UNLISTED if found.has_signal else (*UNLISTED, "gamma", "tau")
    for variable in dict.fromkeys([*titles, *posterior.draws]):
        if variable not in posterior.draws or variable in hidden or variable.endswith("_raw"):
            continue
        if 0 < posterior.flat(variable)[0].size <= MOST_ENTRIES:
            table = coefficient_table(found.model, variable, found.prob, found.response)
            name = titles.get(variable, variable.replace("_", " "))
            tables.append(table.set_axis([f"{name}: {x}" if x else name for x in table.index]))
    return pd.concat(tables).rename_axis("parameter")
