"""What is measured on held-out predictions of two classes, many classes and ordered classes."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr.responses.scoring import Bins, Event, Scores
from bayesdr.samples import metrics, ranking
from bayesdr.samples.estimates import POSITIVE, Estimate, Share, average, mean, share, total

#: A tilt of this many standard deviations of the scores moves an AUC by under 0.003.
NEGLIGIBLE_TILT = 0.01
CALL_TITLES = {"error_rate": "Error rate", "balanced_error": "Balanced error"}
PROBABILITY_TITLES = {
    "auc": "AUC",
    "brier": "Brier score",
    "calibration_error": "Calibration error",
} | Scores.titles


class ClassScores(Scores):
    """With more than two classes, calibration concerns the most probable one."""

    titles: ClassVar[dict[str, str]] = (
        CALL_TITLES
        | {"sensitivity": "Mean sensitivity", "specificity": "Mean specificity"}
        | PROBABILITY_TITLES
    )
    methods = (
        "Discrimination is the mean area under the ROC curve of each class against the rest. The "
        "calibration slope and intercept are from logistic regressions of whether the most "
        "probable class was right on its predicted log odds, the intercept with a slope of 1."
    )
    loss_scale = POSITIVE
    effect_name = "odds ratio"
    effect_is_ratio = True

    @cached_property
    def y(self) -> Array:
        return pd.Index(self.levels).get_indexer(self["observed"])

    @cached_property
    def calls(self) -> Array:
        return pd.Index(self.levels).get_indexer(self["prediction"])

    @cached_property
    def probabilities(self) -> Array:
        return self.rows[[f"p[{level}]" for level in self.levels]].to_numpy()

    @cached_property
    def averages(self) -> Array:
        """The mean probabilities that each sample's model gave its own training samples."""
        names = [f"average[{level}]" for level in self.levels]
        if names[0] in self.rows:
            return self.rows[names].to_numpy()
        return np.full_like(self.probabilities, 1 / len(names))

    def ranking(self, h: int) -> Array:
        """What samples are ranked by for a class: its odds, over their own model's average odds.

        Folds that are alike in their make-up need no such care, and keep the plain odds.
        """
        odds = metrics.log_odds(self.probabilities[:, h])
        level = metrics.log_odds(self.averages[:, h])
        inside = self.y == h
        is_mixed = inside.any() and not inside.all()
        tilt = abs(level[inside].mean() - level[~inside].mean()) if is_mixed else 0.0
        is_even = tilt < NEGLIGIBLE_TILT * odds.std() and not self.cohorts.any()
        return odds if is_even else ranking.levelled(odds, level)

    @property
    def judged(self) -> list[int]:
        """The classes that are each set against the rest."""
        return list(range(len(self.levels)))

    def measures(self) -> dict[str, Estimate]:
        wrong = self.y != self.calls
        return super().measures() | {
            "errors": total(wrong, self.groups, Share(len(wrong))),
            "error_rate": share(wrong, self.weights),
            "balanced_error": average(list(self.class_errors().values())),
            "brier": metrics.brier(self.y, self.probabilities, self.weights),
            "auc": average([self._auc(h) for h in self.judged]),
            "calibration_error": metrics.calibration_error(
                self.y, self.probabilities, self.weights
            ),
        }

    def external_measures(self) -> dict[str, Estimate]:
        rates = [self._rates(h) for h in self.judged]
        true, claimed = self._calibrated()
        return {
            "sensitivity": average([each["sensitivity"] for each in rates]),
            "specificity": average([each["specificity"] for each in rates]),
            "calibration_slope": metrics.calibration_slope(true, claimed, self.weights),
            "calibration_intercept": metrics.calibration_intercept(true, claimed, self.weights),
        }

    def _calibrated(self) -> tuple[Array, Array]:
        """What the slope and intercept judge: outcomes and probabilities, samples × events."""
        claimed, true, _ = metrics.claims(self.y, self.probabilities)
        return true[:, None], claimed[:, None]

    def _auc(self, h: int) -> Estimate:
        return ranking.separation(self.y == h, self.ranking(h), self.weights, self.cohorts)

    def _rates(self, h: int) -> dict[str, Estimate]:
        inside, called = self.y == h, self.calls == h
        return {
            "sensitivity": share(called, self.weights * inside),
            "specificity": share(~called, self.weights * ~inside),
            "ppv": share(inside, self.weights * called),
            "npv": share(~inside, self.weights * ~called),
        }

    def class_measures(self) -> dict[tuple[Any, str], Estimate]:
        return {
            (level, name): estimate
            for h, level in enumerate(self.levels)
            for name, estimate in (self._rates(h) | {"auc": self._auc(h)}).items()
        }

    def class_errors(self) -> dict[Any, Estimate]:
        return {
            level: share(self.y != self.calls, self.weights * (self.y == h))
            for h, level in enumerate(self.levels)
        }

    def confusion(self) -> pd.DataFrame:
        counts = np.zeros((len(self.levels), len(self.levels)), dtype=int)
        np.add.at(counts, (self.y, self.calls), 1)
        observed = pd.Index(self.levels, name="observed")
        return pd.DataFrame(counts, observed, observed.rename("prediction"))

    def calibration(self, prob: float) -> Bins:
        claimed, true, bins = metrics.claims(self.y, self.probabilities)
        width = 1 / metrics.N_BINS
        return {
            f"{k * width:.1f}–{(k + 1) * width:.1f}": (claimed, true, bins == k)
            for k in range(metrics.N_BINS)
        }

    def events(self) -> dict[str, Event]:
        return {
            str(self.levels[h]): Event(self.probabilities[:, h], self.y == h) for h in self.judged
        }

    def effect(self, covariates: Array) -> Estimate:
        events = self.events().values()
        scores = [self.standardised(metrics.log_odds(each.risk), covariates) for each in events]
        happened = np.column_stack([each.happened for each in events])
        return metrics.stacked_logistic(happened, np.column_stack(scores), covariates, self.weights)


class BinaryScores(ClassScores):
    """Every metric concerns the positive class."""

    titles: ClassVar[dict[str, str]] = (
        CALL_TITLES
        | {
            "sensitivity": "Sensitivity",
            "specificity": "Specificity",
            "ppv": "Positive predictive value",
            "npv": "Negative predictive value",
        }
        | PROBABILITY_TITLES
    )

    methods = (
        "Discrimination is the area under the ROC curve. The calibration slope and intercept are "
        "from logistic regressions of the outcome on its predicted log odds, the intercept with "
        "the slope fixed at 1."
    )

    @property
    def judged(self) -> list[int]:
        return [1]

    def external_measures(self) -> dict[str, Estimate]:
        return self._rates(1) | super().external_measures()

    def counts(self) -> dict[str, int]:
        return super().counts() | {"positive": int(self.y.sum())}


class OrdinalScores(ClassScores):
    """The events that are calibrated and acted on are "this class or a higher one"."""

    titles: ClassVar[dict[str, str]] = {
        "concordance": "Concordance",
        "weighted_kappa": "Weighted kappa",
        "mean_absolute_error": "Mean error, in steps",
        "ranked_probability_score": "Ranked probability score",
    } | ClassScores.titles
    methods = (
        "Discrimination is the concordance of the expected class with the observed one. The "
        "calibration slope and intercept are from logistic regressions of reaching each class on "
        "its predicted log odds, the intercept with the slope fixed at 1."
    )

    def measures(self) -> dict[str, Estimate]:
        codes, weights = np.arange(len(self.levels)), self.weights
        expected = ranking.levelled(self.probabilities @ codes, self.averages @ codes)
        # A higher class is as an earlier event: it should have the higher score.
        known = np.ones(len(self.y), dtype=bool)
        return super().measures() | {
            "concordance": ranking.ordered_pairs(-self.y, known, expected, weights, self.cohorts),
            "weighted_kappa": metrics.weighted_kappa(self.y, self.calls, weights),
            "mean_absolute_error": mean(np.abs(self.y - self.calls), weights, POSITIVE),
            "ranked_probability_score": metrics.ranked_probability_score(
                self.y, self.probabilities, weights
            ),
        }

    def events(self) -> dict[str, Event]:
        return {
            f"{self.levels[h]} or higher": Event(self.probabilities[:, h:].sum(axis=1), self.y >= h)
            for h in range(1, len(self.levels))
        }

    def _calibrated(self) -> tuple[Array, Array]:
        events = self.events().values()
        return (
            np.column_stack([each.happened for each in events]),
            np.column_stack([each.risk for each in events]),
        )
