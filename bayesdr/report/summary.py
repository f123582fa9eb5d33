"""`model.summary()`: the analysis on one screen, as text and for a notebook."""

import textwrap

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from bayesdr._util.intervals import check_probability
from bayesdr._util.text import clipped, percent, plain, shortened
from bayesdr.estimators.base import BayesDR
from bayesdr.evaluation import CrossValidation, loo
from bayesdr.evaluation.quick import APPARENT, apparent
from bayesdr.report import description
from bayesdr.report.findings import Findings, check_validation
from bayesdr.report.markup import render
from bayesdr.report.tables import as_text
from bayesdr.report.validation_tables import blocks_table

WIDTH = 100

#: A heading, then paragraphs and tables.
type Section = tuple[str, list[str | pd.DataFrame]]


class Summary(str):
    """Text that shows itself without quotes, and as HTML in a notebook."""

    html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html


def summary(
    model: BayesDR,
    *,
    top: int = 10,
    prob: float = 0.9,
    fdr: float = 0.1,
    annotation: pd.DataFrame | pd.Series | None = None,
    validation: CrossValidation | None = None,
) -> Summary:
    """What was fitted, whether there is signal, how well it predicts, and the top genes.

    Parameters
    ----------
    top : how many genes to list.
    prob, fdr, annotation : as in `gene_scores`.
    validation : the result of `cross_validate`, to show in place of the quick leave-one-out.

    Returns
    -------
    Text, which a notebook shows as HTML.

    Examples
    --------
    >>> print(model.summary(top=5))
    """
    check_is_fitted(model)
    check_probability(prob)
    check_probability(fdr, "fdr")
    if top < 0:
        raise ValueError(f"top cannot be negative; got {top}.")
    if validation is not None:
        check_validation(model, validation)
    elif model.data_ is not None:
        validation = loo(model, prob) if model.settings_.crossfit else apparent(model, prob)

    title = f"{type(model).__name__}: {description.size(model)}"
    sections: list[Section] = [
        ("What was fitted", [*description.study(model), description.pipeline(model)])
    ]
    for found in Findings.each(model, validation, prob=prob, fdr=fdr, annotation=annotation):
        prefix = f"{plain(found.response)}: " if len(model.fits_) > 1 else ""
        sections += [(prefix + heading, parts) for heading, parts in _sections(found, top)]
    text = Summary(_as_text(title, sections))
    text.html = render("summary.html", title=title, sections=sections)
    return text


def _sections(found: Findings, top: int) -> list[Section]:
    sections: list[Section] = [("Is there signal?", [found.signal]), _performance(found)]
    if weights := found.weights:
        sections.append(("What do the term weights say?", [weights]))
    if found.blocks is not None:
        table = blocks_table(found.blocks)
        sections.append(("What does each block add?", [table.caption, table.text]))
    intervals = f"with {percent(found.prob)} intervals"
    if found.shows_genes and top:
        parts: list[str | pd.DataFrame] = [found.selection]
        if found.n_selected:
            lead = f"{found.selection} These are the clearest, {intervals}. {found.effect_meaning}"
            parts = [lead, _genes(found, found.differing_genes(top), ["effect", "lfsr"])]
        sections.append(("Which genes differ?", parts))
    if found.has_signal and top:
        lead = f"It leans most on these, {intervals}. A gene can help without differing itself."
        genes = _genes(found, found.used_genes(top), ["rank", "selected"])
        sections.append(("Which genes does the model use?", [lead, genes]))
    return [*sections, ("Can the draws be trusted?", [*found.convergence])]


def _performance(found: Findings) -> Section:
    heading = "How well does it predict unseen samples?"
    if found.validation is None:
        return heading, ["The model was saved for prediction only, without the samples to tell."]
    table = found.performance_table.text
    if found.validation.method == APPARENT:
        caution = (
            "These figures are apparent: the model has seen these samples, so they flatter it. "
            "Use cross_validate for honest ones."
        )
        table = table.rename(columns={"model": APPARENT}).drop(columns="")
        return "How well does it fit its own samples?", [f"{caution} {found.performance}", table]
    return heading, [f"{found.performance} The method is {found.validation.method}.", table]


def _genes(found: Findings, genes: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    table = found.readable(genes, names)
    if "description" in table:
        table["description"] = [clipped(text, 36) for text in table["description"]]
    return table.rename(index=lambda gene: shortened(gene, 40))


def _as_text(title: str, sections: list[Section]) -> str:
    lines = [title]
    for heading, parts in sections:
        lines += ["", heading]
        for part in parts:
            if isinstance(part, str):
                block = textwrap.wrap(
                    plain(part), WIDTH - 2, break_long_words=False, break_on_hyphens=False
                )
            else:
                block = ["", *as_text(part)]
            lines += [f"  {line}".rstrip() for line in block]
    return "\n".join(lines)
