"""The report's figures: which ones a fit gets, their captions, and their form in the page."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import matplotlib as mpl
from matplotlib.figure import Figure

from bayesdr._util.text import joined, percent
from bayesdr.reduction.discriminant import Canonical
from bayesdr.reduction.svd import SVD
from bayesdr.report import plots
from bayesdr.report.findings import Findings
from bayesdr.report.plots.style import WIDE

if TYPE_CHECKING:
    from bayesdr.evaluation.signature import Signature

# Text stays text, which the reader can search, and the same figure gives the same bytes.
SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "bayesdr", "svg.image_inline": True}


@dataclass(frozen=True)
class Picture:
    """A figure in the page. `width` is its share of a full line, in per cent."""

    address: str
    width: int
    title: str
    caption: str


def data_address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _picture(
    title: str, caption: str, draw: Callable[..., Figure], *args: Any, **options: Any
) -> Picture:
    image = io.BytesIO()
    with mpl.rc_context(SVG), warnings.catch_warnings():
        # The browser draws the letters, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = draw(*args, **options)
        figure.savefig(
            image, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    width = round(100 * figure.get_figwidth() / WIDE[0])
    return Picture(data_address(image.getvalue(), "image/svg+xml"), width, title, caption)


def prediction(found: Findings) -> list[Picture]:
    model, result, prob, one = found.model, found.validation, found.prob, found.response
    band = f"{percent(prob)} band"
    if model.kind == "classes":
        first = _picture(
            "ROC curve.",
            "From the cross-validated probabilities. The diagonal is chance.",
            plots.roc,
            result,
        )
        calibration = (
            "How often a class occurred, against its cross-validated probability. A calibrated "
            f"model's curve mostly stays in the {band}. Ticks are samples."
        )
    elif model.kind == "continuous":
        first = _picture(
            "Predicted against observed.",
            "Each sample was predicted by a model fitted without it.",
            plots.predicted,
            result,
            response=one,
        )
        calibration = (
            "How often the cross-validated intervals held the true value, ± a standard error. "
            "Points on the diagonal mean honest intervals."
        )
    else:
        first = _picture(
            "Survival by predicted risk.",
            f"Kaplan–Meier curves for each third of cross-validated risk, with {band}s. Ticks are "
            "censored times.",
            plots.risk_groups,
            result,
            prob=prob,
        )
        calibration = (
            "Events observed in each third of cross-validated risk, ± a standard error, against "
            "those expected. Points on the diagonal are right."
        )
    pictures = [
        first,
        _picture("Calibration.", calibration, plots.calibration, result, prob=prob, response=one),
    ]
    if model.kind == "classes" and model.settings_.crossfit:
        caption = (
            f"The {percent(prob)} interval says how far the probability might move if the study "
            "were repeated. These are leave-one-out predictions on the cross-fitted terms, so a "
            "call can differ from the cross-validated one."
        )
        pictures.append(_picture("Each sample.", caption, plots.probabilities, model, prob=prob))
    return pictures


def genes(found: Findings, top: int, signature: "Signature | None") -> list[Picture]:
    options = {"annotation": found.annotation, "response": found.response, "top": min(top, 40)}
    pictures = [
        _picture(
            "Effects of the most relevant genes.",
            f"{found.effect_meaning} Effects are shrunken, so picking the top genes does not "
            "inflate them.",
            plots.gene_forest,
            found.model,
            prob=found.prob,
            **options,
        ),
        _picture(
            "How sure is the ranking?",
            "Where each gene's rank might fall if the study were repeated. Correlated genes stand "
            "in for each other, which widens the intervals.",
            plots.gene_ranks,
            found.model,
            prob=found.prob,
            **options,
        ),
        _picture(
            "Expression of those genes.",
            "They were chosen with these samples' responses, so the picture describes the data "
            "and is no evidence of its own.",
            plots.heatmap,
            found.model,
            **options,
        ),
    ]
    if signature is not None:
        verdict = repr(signature).partition("\n")[0]
        if 0 < signature.size < signature.curve["size"].max():
            verdict = (
                "The smallest panel within one standard error of the whole model is "
                f"{joined(signature.genes, 50)}."
            )
        caption = f"Genes were ranked anew in every fold. {verdict}"
        pictures.append(_picture("How many genes?", caption, plots.signature, signature))
    return pictures


def fitted(found: Findings) -> list[Picture]:
    model, fit, one, pictures = found.model, found.fit, found.response, []
    if model.uses_genes and model.settings_.crossfit:
        caption = "Each sample's terms come from a reduction that had not seen it."
        pictures.append(_picture("The samples.", caption, plots.terms, model, response=one))
    if found.has_signal and len(fit.terms.names) > 1:
        caption = found.weights or "Terms have unit scale, so their coefficients can be compared."
        pictures.append(
            _picture("The terms.", caption, plots.weights, model, prob=found.prob, response=one)
        )
    if isinstance(getattr(fit.reduction, "reduction_", fit.reduction), Canonical | SVD):
        caption = "One above its band is larger than chance would make it."
        pictures.append(
            _picture(
                "Eigenvalues.", caption, plots.eigenvalues, model, prob=found.prob, response=one
            )
        )
    if model.kind == "survival" and found.has_signal:
        caption = (
            "What the fitted model predicts for samples at the 10th, 50th and 90th percentile of "
            f"risk, with {percent(found.prob)} bands. This shows the model, and does not test it."
        )
        curves = _picture(
            "Survival curves.", caption, plots.survival_curves, model, prob=found.prob
        )
        pictures.append(curves)
    return pictures
