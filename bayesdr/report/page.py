"""The report: one HTML page that needs no network and runs no script."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from sklearn.base import clone

from bayesdr import __version__
from bayesdr._util.intervals import check_probability
from bayesdr._util.text import clipped, joined, percent, plain, rounded, shortened
from bayesdr._util.writing import replacing
from bayesdr.estimators.base import BayesDR
from bayesdr.evaluation import CrossValidation, cross_validate, loo
from bayesdr.report import description, figures
from bayesdr.report.findings import Findings, check_validation
from bayesdr.report.markup import render
from bayesdr.report.responses import coefficient_table
from bayesdr.report.tables import AS_TEXT

if TYPE_CHECKING:
    from bayesdr.evaluation.signature import Signature

DOWNLOADS = {".csv": "CSV", ".md": "Markdown", ".tex": "LaTeX"}
PARAMETERS = {
    "intercept": "intercept",
    "gamma": "γ",
    "tau": "τ, the terms' total effect",
    "beta": "covariate",
}
MOST_CONFUSED = 16
CONFUSION_LETTERS = 70


def write_report(
    model: BayesDR,
    path: str | PathLike[str],
    *,
    validation: CrossValidation | None = None,
    cv: Any = 10,
    top: int = 20,
    prob: float = 0.9,
    fdr: float = 0.1,
    annotation: pd.DataFrame | pd.Series | None = None,
    signature: "Signature | None" = None,
    title: str | None = None,
) -> Path:
    """Write the report of a fitted model, and return its path.

    Parameters
    ----------
    validation : what `cross_validate` returned for this model, if it is at hand.
    cv : as in `cross_validate`, which is run when there is no `validation`.
    top : how many genes the table lists. The plots show at most 40.
    prob, fdr, annotation : as in `gene_scores`.
    signature : what `model.signature()` returned, to add its curve and panel.
    title : the page's heading.
    """
    model.training_data()
    check_probability(prob)
    check_probability(fdr, "fdr")
    if top < 1:
        raise ValueError(f"top must be at least 1, not {top}.")
    with replacing(path) as partial:
        validation = validate(model, cv, prob) if validation is None else validation
        check_validation(model, validation)
        everything = Findings.of(model, validation, prob, fdr, annotation)
        page = render(
            "report.html",
            title=plain(title or _title(model)),
            size=description.size(model),
            version=__version__,
            interval=percent(prob),
            validation=validation,
            study=description.study(model),
            pipeline=description.pipeline(model),
            methods=plain(description.methods(model, validation.method, prob, fdr)),
            adjusted=bool(model.encoding_.covariates),
            parts=[_part(found, top, signature) for found in everything],
        )
        partial.write_text(page, encoding="utf-8")
    return Path(path).expanduser()


def validate(model: BayesDR, cv: Any, prob: float) -> CrossValidation:
    """Cross-validate a fitted model's whole pipeline on its own training data."""
    if model.fits_[0].preselected:
        return loo(model, prob)  # its terms come from folds that chose the genes anew
    settings = model.settings_
    seed = settings.random_state if isinstance(settings.random_state, int) else 0
    data = model.training_data()
    return cross_validate(
        clone(settings), data, data.y, cv, prob=prob, n_jobs=model.n_jobs, random_state=seed
    )


def _title(model: BayesDR) -> str:
    response = model.encoding_.response
    source = "gene expression" if model.uses_genes else "no genes"
    return f"Predicting {joined(response.names, 4)} from {source}"


def _part(found: Findings, top: int, signature: "Signature | None") -> dict[str, Any]:
    """Everything that the page says about one response."""
    parameters = _parameters(found)
    part = {
        "found": found,
        "name": plain(found.response),
        "score": found.model.encoding_.response.score(found.metrics["estimate"]),
        "confusion": _confusion(found),
        "parameters": rounded(parameters),
        "prediction_figures": figures.prediction(found),
        "model_figures": figures.fitted(found),
        "downloads": {
            "performance": _downloads(found.performance_table),
            "parameters": _downloads(parameters),
        },
    }
    if not found.has_signal:
        return part
    genes, columns = found.top_genes(top), ["rank", "p_top", "relevance", "effect", "lfsr"]
    part["downloads"]["genes"] = _downloads(genes)
    return part | {
        "leaders": joined(map(_named, genes.index[:3], genes.get("description", [""] * 3))),
        "selected": f"{found.gene_scores['selected'].sum():,}",
        "genes": found.gene_table(top, [*columns, "selected"]),
        "gene_figures": figures.genes(found, top, signature),
    }


def _confusion(found: Findings) -> pd.DataFrame | None:
    """The counts of calls. Classes are numbered where their names would not fit across a page."""
    table = found.validation.confusion if found.validation else None
    if table is None or len(table) > MOST_CONFUSED:
        return None
    called = [f"called {level}" for level in table.columns]
    if len("".join(called)) <= CONFUSION_LETTERS:
        return table.set_axis(called, axis=1)
    numbered = [f"{k}. {shortened(level, 30)}" for k, level in enumerate(table.index, 1)]
    table = table.set_axis(["called 1", *range(2, len(table) + 1)], axis=1)
    return table.set_axis(pd.Index(numbered, name="observed"))


def _named(gene: Any, text: str) -> str:
    return shortened(gene, 30) + f" ({clipped(text, 17)})" * bool(text)


def _parameters(found: Findings) -> pd.DataFrame:
    """The GLM's coefficients. Without signal, those of the genes' terms are no finding."""
    tables = []
    for variable, name in (PARAMETERS | found.fit.posterior.family.reported).items():
        draws = found.fit.posterior.draws.get(variable)
        if (
            draws is not None
            and draws.size
            and (found.has_signal or variable not in ("gamma", "tau"))
        ):
            table = coefficient_table(found.model, variable, found.prob, found.response)
            tables.append(table.set_axis([f"{name}: {x}" if x else name for x in table.index]))
    return pd.concat(tables).rename_axis("parameter")


def _downloads(table: pd.DataFrame) -> list[tuple[str, str, str]]:
    """For each format: its name, its ending, and the table as an address."""
    return [
        (name, ending, figures.data_address(AS_TEXT[ending](table).encode(), "text/plain"))
        for ending, name in DOWNLOADS.items()
    ]
