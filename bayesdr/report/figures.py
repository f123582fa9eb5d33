"""The report's figures: which ones a fit gets, and their captions."""

from typing import Any

from bayesdr._util.text import joined, percent
from bayesdr.reduction import SVD, Canonical
from bayesdr.report import plots, quality
from bayesdr.report.findings import Findings
from bayesdr.report.parts import Picture, picture

MOST_PLOTTED_GENES = 40


def each_sample(found: Findings) -> list[Picture]:
    model, prob = found.model, found.prob
    if "probabilities" not in model.encoding_.response.figures or not model.settings_.crossfit:
        return []
    caption = (
        f"The {percent(prob)} interval says how far the probability might move if the study were "
        "repeated. These are leave-one-out predictions on the cross-fitted terms, so a call can "
        "differ from the cross-validated one."
    )
    return [picture("Each sample.", caption, plots.probabilities, model, prob=prob)]


def _gene_options(found: Findings, top: int) -> dict[str, Any]:
    shown = min(top, MOST_PLOTTED_GENES)
    return {"annotation": found.annotation, "response": found.response, "top": shown}


def differing_genes(found: Findings, top: int) -> list[Picture]:
    options = _gene_options(found, min(top, found.n_selected)) | {"order": "effect"}
    shrunken = "Effects are shrunken, so picking the top genes does not inflate them."
    described = (
        "They were chosen with these samples' responses, so the picture describes the data and is "
        "no evidence of its own."
    )
    return [
        picture(
            "Their effects.", shrunken, plots.gene_forest, found.model, prob=found.prob, **options
        ),
        picture("Their expression.", described, plots.heatmap, found.model, **options),
    ]


def used_genes(found: Findings, top: int, signature: Any) -> list[Picture]:
    caption = (
        "Where each gene's rank might fall if the study were repeated. Correlated genes stand in "
        "for each other, which widens the intervals."
    )
    options = _gene_options(found, top) | {"prob": found.prob}
    pictures = [
        picture("How sure is the ranking?", caption, plots.gene_ranks, found.model, **options)
    ]
    if signature is not None:
        verdict = repr(signature).partition("\n")[0]
        if 0 < signature.size < signature.curve["size"].max():
            verdict = f"The smallest panel that predicts as well is {joined(signature.genes, 50)}."
        caption = f"Genes were ranked anew in every fold. {verdict}"
        pictures.append(picture("How many genes?", caption, plots.signature, signature))
    return pictures


def gene_sets(found: Findings, table: Any, top: int) -> list[Picture]:
    caption = "A set's shift is its genes' mean effect beyond that of the other genes."
    options = {"top": min(top, MOST_PLOTTED_GENES), "prob": found.prob, "response": found.response}
    return [picture("The clearest sets.", caption, plots.set_forest, found.model, table, **options)]


def samples(found: Findings) -> list[Picture]:
    model = found.model
    if len(model.encoding_.preparation.genes) < 2:
        return []
    caption = quality.caption(model)
    return [picture(quality.TITLE, caption, plots.quality, model, response=found.response)]


def fitted(found: Findings) -> list[Picture]:
    model, fit, pictures = found.model, found.fit, []
    options: dict[str, Any] = {"prob": found.prob, "response": found.response}
    if model.uses_genes and model.settings_.crossfit:
        caption = "Each sample's terms come from a reduction that had not seen it."
        pictures.append(
            picture("The samples.", caption, plots.terms, model, response=found.response)
        )
    if found.has_signal and len(fit.terms.names) > 1:
        caption = found.weights or "Terms have unit scale, so their coefficients can be compared."
        pictures.append(picture("The terms.", caption, plots.weights, model, **options))
    if isinstance(getattr(fit.reduction, "reduction_", fit.reduction), Canonical | SVD):
        caption = "One above its band is larger than chance would make it."
        pictures.append(picture("Eigenvalues.", caption, plots.eigenvalues, model, **options))
    if "survival_curves" in model.encoding_.response.figures and found.has_signal:
        caption = (
            "What the fitted model predicts for samples at the 10th, 50th and 90th percentile of "
            f"risk, with {percent(found.prob)} bands. This shows the model, and does not test it."
        )
        pictures.append(
            picture("Survival curves.", caption, plots.survival_curves, model, prob=found.prob)
        )
    return pictures
