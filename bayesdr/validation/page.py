"""The validation report: one HTML page that needs no network and runs no script."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from bayesdr import __version__
from bayesdr._util.text import cell, counted, joined, percent, plain
from bayesdr._util.writing import replacing
from bayesdr.evaluation.verdict import LEVEL
from bayesdr.report import description
from bayesdr.report.markup import render
from bayesdr.report.parts import confusion_text
from bayesdr.report.validation_figures import decisions, pictures
from bayesdr.report.validation_tables import (
    metrics_table,
    readable_tables,
    risk_group_rule,
    stated,
)
from bayesdr.validation.scored import ScoredCohort


@dataclass(frozen=True)
class Card:
    question: str
    answer: str
    detail: str


def write_validation(result: ScoredCohort, path: str | PathLike[str], title: str | None) -> Path:
    """Write the page of `Validation.report`, and return its path."""
    names = result.response.names
    with replacing(path) as partial:
        page = render(
            "validation.html",
            title=plain(title or f"Validating the prediction of {joined(names, 4)}"),
            size=_size(result),
            version=__version__,
            interval=percent(result.prob),
            result=result,
            cautions=[plain(caution) for caution in result.cautions],
            paragraphs=_paragraphs(result),
            methods=plain(_methods(result)),
            parts=[_part(result.of_response(name)) for name in names],
        )
        partial.write_text(page, encoding="utf-8")
    return Path(path).expanduser()


def _size(result: ScoredCohort) -> str:
    counts = result.scores[result.response.names[0]][0].counts()
    samples, *others = (counted(count, noun) for noun, count in counts.items())
    return f"{samples} ({joined(others)})" if others else samples


def _paragraphs(result: ScoredCohort) -> list[str]:
    model, training = result.model, result.model.fits_[0].training
    trained = [
        f"The model was trained on {description.size(model)}.",
        result.response.introduction(None if training is None else training.target),
        description.pipeline(model),
    ]
    cohort = [f"This cohort has {_size(result)}.", *result.notes[len(result.cautions) :]]
    if training is None:
        cohort.append("The model holds no samples, so overlap with its training was not checked.")
    return [plain(" ".join(sentences)) for sentences in (cohort, trained)]


def _part(result: ScoredCohort) -> dict[str, Any]:
    """Everything that the page says about one response."""
    tables = readable_tables(result)
    return {
        "name": plain(result.response.names[0]),
        "cards": [_discrimination(result), _calibration(result), _third_card(result)],
        "metrics": metrics_table(result),
        "confusion": confusion_text(result.confusion),
        "figures": pictures(result, result.prob),
        "tables": [table for table in tables if table.name != "added_value"],
        "added": [table for table in tables if table.name == "added_value"],
        "decisions": decisions(result),
        "beyond": _beyond(result),
    }


def _discrimination(result: ScoredCohort) -> Card:
    name, metrics = result.response.discrimination, result.metrics
    row, question = metrics.loc[name], "Does it tell samples apart?"
    size = len(result.predictions)
    sentence = result.response.performance(metrics["estimate"], metrics["base_rate"], size)
    if np.isnan(row["estimate"]):
        return Card(
            question, "Not defined", "This cohort's responses do not differ enough to tell."
        )
    ends = f"The {percent(result.prob)} interval is {row['lower']:z.2f} to {row['upper']:z.2f}."
    answer = f"{result.titles[name]} {row['estimate']:.2f}"
    return Card(question, answer, f"{ends} {sentence}")


def _calibration(result: ScoredCohort) -> Card:
    slope, level = (result.metrics.loc[f"calibration_{name}"] for name in ("slope", "intercept"))
    faults = {
        "too high": level["upper"] < 0,
        "too low": level["lower"] > 0,
        "too extreme": slope["upper"] < 1,
        "too cautious": slope["lower"] > 1,
    }
    figures = [
        f"The {name} is {stated(row)}, where {ideal} is right."
        for name, row, ideal in [("slope", slope, 1), ("intercept", level, 0)]
        if np.isfinite(row["estimate"])
    ]
    found = joined(fault for fault, is_found in faults.items() if is_found)
    answer = found.capitalize() or ("No fault found" if figures else "Not defined")
    return Card("Are its predictions calibrated?", answer, " ".join(figures))


def _third_card(result: ScoredCohort) -> Card:
    beyond = result.beyond_covariates
    if beyond is not None and np.isfinite(pvalue := beyond["pvalue"].iloc[0]):
        neutral = 1 if result.response.scores_type.effect_is_ratio else 0
        adds = pvalue <= LEVEL and beyond["estimate"].iloc[0] > neutral
        return Card(
            "Does it add to the covariates?", "Yes" if adds else "Not shown", _effect(result)
        )
    if result.adapted:
        detail = "It was aligned with this cohort's genes. No label of the cohort was used."
        return Card("Was the model adapted?", "Yes, without labels", detail)
    return Card("Was the model adapted?", "No", "It was applied to this cohort as it was given.")


def _effect(result: ScoredCohort) -> str:
    table = result.beyond_covariates
    assert table is not None
    name, row = table.index[0], table.iloc[0]
    if np.isnan(row["estimate"]):
        return "The model's score has no effect that can be told apart from theirs."
    evidence = "p < 0.001" if row["pvalue"] < 0.001 else f"p = {cell(row['pvalue'])}"
    return (
        f"The adjusted {name} for one standard deviation of the model's score is "
        f"{stated(row)}, with {evidence}."
    )


def _beyond(result: ScoredCohort) -> str:
    if result.beyond_covariates is None:
        return ""
    return plain(
        f"The response was regressed, in this cohort, on {joined(result.clinical.columns, 20)} and "
        f"on what those leave of the model's score. {_effect(result)}"
    )


def _methods(result: ScoredCohort) -> str:
    adapted = (
        " after aligning it with the cohort's unlabelled expression data" if result.adapted else ""
    )
    sentences = [
        f"A fitted model was applied, with bayesdr {__version__}, to a cohort of {_size(result)}"
        f"{adapted}; none of the cohort's outcomes entered its predictions.",
        result.response.scores_type.methods,
        risk_group_rule(result) if result.risk_groups is not None else "",
        f"Intervals are {percent(result.prob)} confidence intervals from influence functions, with "
        "each patient's samples as one cluster, on a scale that keeps them in the measure's range "
        "(Wilson's for proportions). They take the model's predictions as given.",
    ]
    return " ".join(filter(None, sentences))
