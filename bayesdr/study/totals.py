"""A panel of whole numbers whose totals follow y: sequencing depth, or the signal itself?"""

from collections.abc import Mapping

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import option
from bayesdr.preparation.scales import about
from bayesdr.study.aligned import Aligned
from bayesdr.study.association import association, normal_scores

#: No assay of concentrations has more features; and a count panel with more zeros shows itself.
LARGEST_PANEL, MOST_ZEROS = 500, 0.002
#: The share of the variance in the samples' levels that y must explain.
LEAST_SHARE = 0.25
#: Variance over mean, after dividing by the totals. Only counts come this near to Poisson's 1.
NEAR_POISSON = 2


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
