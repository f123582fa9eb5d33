"""A result's figures with their captions, for the validation report and the ordinary one."""

from typing import Any

import numpy as np

from bayesdr._util.text import percent
from bayesdr.evaluation import Performance
from bayesdr.report.parts import Picture, picture
from bayesdr.report.plots import performance
from bayesdr.report.plots.validation import cohorts, decision_curve
from bayesdr.report.validation_tables import risk_group_rule

#: Those of a response's `figures` that are drawn from a result: title, plot and caption.
FIGURES: dict[str, tuple[str, Any, str]] = {
    "roc": (
        "ROC curve.",
        performance.roc,
        "From the probabilities of samples that the model had not seen. The diagonal is chance.",
    ),
    "class_calibration": (
        "Calibration.",
        performance.calibration,
        "How often a class occurred, against its predicted probability. A calibrated model's curve "
        "mostly stays in the {prob} band. Ticks are samples.",
    ),
    "predicted": (
        "Predicted against observed.",
        performance.predicted,
        "Each sample was predicted by a model fitted without it.",
    ),
    "coverage": (
        "Calibration.",
        performance.calibration,
        "How often the intervals held the true value, ± a standard error. Points on the diagonal "
        "mean honest intervals.",
    ),
    "risk_groups": (
        "Survival by predicted risk.",
        performance.risk_groups,
        "Kaplan–Meier curves with {prob} bands. Ticks are censored times. {groups}",
    ),
    "event_calibration": (
        "Calibration.",
        performance.calibration,
        "Events observed in each risk group, ± a standard error, against those expected. Points on "
        "the diagonal are right.",
    ),
}
WITH_BANDS = ("class_calibration", "risk_groups")


def pictures(result: Performance, prob: float) -> list[Picture]:
    """Discrimination and calibration for one response, and each cohort's score if it has any."""
    made, can_rank = [], np.isfinite(result.metrics["estimate"][result.response.discrimination])
    for name in result.response.figures:
        if name in FIGURES and (can_rank or name != "roc"):
            title, draw, caption = FIGURES[name]
            caption = caption.format(prob=percent(prob), groups=risk_group_rule(result))
            options = {"prob": prob} if name in WITH_BANDS else {}
            made.append(picture(title, caption, draw, result, **options))
    if result.by_cohort is not None:
        caption = "The number of samples is in brackets."
        made.append(picture("Each cohort.", caption, cohorts, result))
    return made


def decisions(result: Performance) -> list[Picture]:
    if result.decision_curve is None:
        return []
    caption = (
        "Someone who would act at a given risk gains most from the highest curve there. Net "
        "benefit is true positives per sample, less false ones at the odds of that threshold. The "
        f"band is a {percent(result.prob)} interval."
    )
    return [picture("Decision curve.", caption, decision_curve, result)]
