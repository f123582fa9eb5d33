"""What is known about a cohort once a frozen model has been scored on it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from bayesdr.evaluation import summaries
from bayesdr.evaluation.result import Performance
from bayesdr.responses.scoring import Scores
from bayesdr.samples.estimates import Estimate, summarised
from bayesdr.validation.references import as_numbers


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScoredCohort(Performance):
    """A frozen model's `Performance` in one cohort, with calibration and added value.

    Attributes
    ----------
    model : the estimator that made the predictions.
    adapted : whether that is the given model adapted to this cohort, without its labels.
    cautions : those of the `notes` that put the figures in doubt.
    clinical : the scored samples' covariates.
    """

    model: Any = None
    adapted: bool = False
    cautions: list[str] = field(default_factory=list)
    clinical: pd.DataFrame = field(default_factory=pd.DataFrame)

    @staticmethod
    def _measure(scores: Scores) -> dict[str, Estimate]:
        return summaries.all_measures(scores)

    @property
    def beyond_covariates(self) -> pd.DataFrame | None:
        """The effect of one standard deviation of the score, adjusted for the covariates.

        It is an odds ratio, a hazard ratio or a difference, with its interval and `pvalue`.
        """
        if not self.clinical.shape[1]:
            return None
        return self._by_response(lambda repeats: _effect(repeats[0], self.clinical, self.prob))

    def _printed(self) -> list[pd.DataFrame | None]:
        return [*super()._printed(), self.beyond_covariates]


def _effect(scores: Scores, clinical: pd.DataFrame, prob: float) -> pd.DataFrame:
    effect = scores.effect(as_numbers(clinical))
    row, found = summarised([(effect, scores.groups)], prob), effect.uncertain(scores.groups)
    ends = np.array([row["estimate"], row["lower"], row["upper"]])
    freedom = max(found.units - 1, 1)
    t = abs(found.value) / ((found.se or np.nan) * np.sqrt(1 + 1 / freedom))
    values = [*(np.exp(ends) if scores.effect_is_ratio else ends), 2 * stdtr(freedom, -t)]
    index = pd.Index([scores.effect_name], name="beyond the covariates")
    return pd.DataFrame([values], index, ["estimate", "lower", "upper", "pvalue"])
