"""One response of a model that may have several."""

from itertools import product
from typing import Any

import pandas as pd

from bayesdr._util.intervals import interval
from bayesdr._util.spelling import listed
from bayesdr.estimators import inference
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.fit import Fit
from bayesdr.genes.annotation import annotated


def fit_of(model: BayesDR, response: str | None) -> Fit:
    fitted = model._fitted
    return fitted.fits[fitted.position(response)]


def rows_of(table: pd.DataFrame, response: str | None) -> pd.DataFrame:
    """One response's part of a table that has a `response` level when there are several."""
    if "response" not in table.index.names:
        return table
    names = table.index.unique("response")
    if response not in names:
        raise ValueError(f"response must be one of {listed(names, 20)}.")
    return table.xs(response, level="response")


def describing_columns(table: pd.DataFrame) -> list[Any]:
    """The columns of text whose headings say that they name or describe a gene."""
    texts = table.select_dtypes(exclude=["number", "bool"]).columns
    words = ("symbol", "desc", "title", "name")
    return list(dict.fromkeys(c for word in words for c in texts if word in str(c).lower()))


def gene_descriptions(model: BayesDR, annotation: Any) -> pd.Series | None:
    """A symbol or description for each gene, or else the annotation's first column of text."""
    if annotation is None:
        return None
    preparation = model.encoding_.preparation
    genes = pd.DataFrame(index=preparation.genes)
    if preparation.blocks is not None:
        genes["block"] = preparation.blocks
    notes = annotated(genes, annotation).iloc[:, genes.shape[1] :]
    columns = describing_columns(notes) or list(notes.select_dtypes(exclude=["number", "bool"]))
    return notes[columns[0]].astype(object).fillna("").astype(str) if columns else None


def coefficient_table(
    model: BayesDR, variable: str, prob: float, response: str | None
) -> pd.DataFrame:
    """The posterior mean and interval of each entry of one of the GLM's variables."""
    fit = fit_of(model, response)
    draws, names = fit.posterior.flat(variable), inference.fit_labels(model._fitted, fit)
    axes = [
        map(str, names.get(dim, range(1, size + 1)))
        for dim, size in zip(fit.posterior.dims[variable], draws.shape[1:], strict=True)
    ]
    draws = draws.reshape(len(draws), -1)
    lower, upper = interval(draws, prob)
    return pd.DataFrame(
        {"mean": draws.mean(axis=0), "lower": lower, "upper": upper},
        [", ".join(parts) for parts in product(*axes)],
    )
