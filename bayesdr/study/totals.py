"""Counts whose totals follow y: is that sequencing depth, or the signal itself?"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import option
from bayesdr.preparation.cohorts_learning import CohortReading
from bayesdr.preparation.libraries import totals
from bayesdr.preparation.scales import Scale, about
from bayesdr.study.aligned import Aligned
from bayesdr.study.association import association, indicators, normal_scores
from bayesdr.study.checks import noting
from bayesdr.study.reading import Finding

#: No assay of concentrations has more features; and a count panel with more zeros shows itself.
LARGEST_PANEL, MOST_ZEROS = 500, 0.002
#: The share of the variance in the samples' levels that y must explain.
LEAST_SHARE = 0.25
#: Variance over mean, after dividing by the totals. Only counts come this near to Poisson's 1.
NEAR_POISSON = 2
#: Libraries are uneven if the deep ones are this many times the shallow ones.
UNEVEN = 6


def refuse_unclear_totals(data: Aligned, y: Array) -> None:
    """Stop if a block was guessed to be counts, may be concentrations, and the guess decides."""
    reading, setting = data.reading.scale, data.reading.scale_setting
    if reading is None or data.cohorts is not None:
        return
    for name, scale in reading.scales.items():
        asked = setting.get(name, "auto") if isinstance(setting, Mapping) else setting
        if scale.name != "counts" or asked != "auto" or data.matrix.hints.get(name):
            continue
        X = data.matrix.split()[name].values
        if X.shape[1] > LARGEST_PANEL:
            continue
        rows = ~np.isnan(X).all(axis=1)
        X = X[rows][:, ~np.isnan(X[rows]).any(axis=0)].astype(float)
        if X.size and _may_be_concentrations(X) and _all_follow(X, y[rows]):
            raise ValueError(
                about(
                    name,
                    "The values are whole numbers, and nearly all rise and fall together with the "
                    "response. If they are counts, that is sequencing depth: pass "
                    f"{option('scale', 'counts')}. If they are concentrations, it is signal: pass "
                    f"{option('scale', 'concentrations')}.",
                )
            )


def with_depth_read(data: Aligned, y: Array) -> Aligned:
    """Name each block of counts whose library sizes follow y, and take uneven ones as shallow.

    Weak genes follow depth even when normalised, unless they get the steps of shallow libraries.
    """
    reading = data.reading.scale
    assert reading is not None
    findings, uneven = [], set()
    for name, scale in reading.scales.items():
        if scale.name != "counts":
            continue
        sizes = totals(data.matrix.split()[name].values)
        rows = sizes > 0
        cohorts = indicators(data.cohort_codes[rows])
        found = association(normal_scores(sizes[rows, None]), y[rows], cohorts)
        if found is None or not found.is_clear():
            continue
        small, large = np.quantile(sizes[rows], [0.05, 0.95])
        if large > UNEVEN * small:
            uneven.add(name)
        if name in uneven or found.share() > LEAST_SHARE:
            text = (
                f"Library size follows the response, which explains {found.share():.0%} of it. "
                "Counts are normalised, but shallow libraries stay noisier, and that may seem "
                "signal. To rule it out, downsample the libraries to one depth."
            )
            findings.append(Finding("covariates", about(name, text), is_warning=name in uneven))

    def marked(scales: dict[str, Scale]) -> dict[str, Scale]:
        counts = [name for name in uneven if name in scales and scales[name].name == "counts"]
        return scales | {name: replace(scales[name], shallow=True) for name in counts}

    reading = replace(reading, scales=marked(reading.scales))
    if isinstance(reading, CohortReading):
        by_cohort = {cohort: marked(scales) for cohort, scales in reading.by_cohort.items()}
        reading = replace(reading, by_cohort=by_cohort)
    return noting(replace(data, reading=replace(data.reading, scale=reading)), *findings)


def _may_be_concentrations(X: Array) -> bool:
    if (X <= 0).mean() > MOST_ZEROS or (X < 0).any():
        return False
    expected = np.outer(X.sum(axis=1), X.sum(axis=0)) / X.sum()
    return bool(np.median(np.mean((X - expected) ** 2 / expected, axis=0)) > NEAR_POISSON)


def _all_follow(X: Array, y: Array) -> bool:
    """Whether y explains the samples' median level, and moves nine features in ten one way."""
    logs = np.log(X + 1)
    logs -= logs.mean(axis=0)
    level = normal_scores(np.median(logs, axis=1, keepdims=True))
    found = association(level, y)
    if found is None or not found.is_clear() or found.share() < LEAST_SHARE:
        return False
    centred = y - y.mean(axis=0)
    explained = centred @ np.linalg.lstsq(centred, level[:, 0])[0]
    return bool(np.mean(explained @ logs > 0) > 0.9)
