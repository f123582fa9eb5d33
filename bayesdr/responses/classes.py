"""What two classes, many classes and ordered classes have in common."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.random import Generator

from bayesdr._util.arrays import Array
from bayesdr._util.intervals import interval_around
from bayesdr._util.spelling import advice, listed, option
from bayesdr._util.text import joined
from bayesdr.glm.family import Family, Values
from bayesdr.glm.predictive import Predictive
from bayesdr.responses.base import Response
from bayesdr.responses.class_labels import class_labels
from bayesdr.responses.class_scoring import ClassScores
from bayesdr.responses.scoring import Scores
from bayesdr.samples.target import Target

#: The positive class's share among new samples, or a share for each class.
type Prevalence = float | Mapping[Any, float] | None


class ClassTarget(Target):
    """Class codes. Its `columns` are an indicator for each class."""

    kind = "classes"
    noise_ratio = 0.3

    @cached_property
    def weights(self) -> Array:
        """Each class in each group sums to 1, so a matched pair is two samples."""
        units = self.groups * self.n_classes + self.y
        return 1 / np.bincount(units)[units]

    @property
    def centring_weights(self) -> Array:
        """Each class has the same total, so zero is midway between the classes.

        At the mean of unequal classes that lie far apart, the intercept would have to be larger
        than its prior allows.
        """
        return self.weights / np.bincount(self.y, self.weights)[self.y]

    @cached_property
    def columns(self) -> Array:
        return np.eye(self.n_classes)[self.y]

    @property
    def strata(self) -> Array:
        return self.y


class ClassFamily(Family):
    """A likelihood for class codes. A subclass writes `observe` and `log_proba`."""

    def log_proba(self, eta: Array, values: Values) -> Array:
        """Log probabilities: draws × samples × classes, for two classes too."""
        raise NotImplementedError

    def log_density(self, eta: Array, target: Target, values: Values) -> Array:
        return self.log_proba(eta, values)[:, np.arange(len(target)), target.y]

    def simulate(self, eta: Array, rng: Generator, values: Values) -> Array:
        below = np.exp(self.log_proba(eta, values)[..., :-1]).cumsum(axis=-1)
        return (rng.random((*below.shape[:-1], 1)) > below).sum(axis=-1)


@dataclass(frozen=True, eq=False)
class Classes(Response):
    """Class labels.

    Attributes
    ----------
    classes : the labels in the order of all outputs; an exact tie goes to the first.
    shares : each level's share of the training samples.
    """

    kind = "classes"
    noun = "classes"
    family_base = ClassFamily
    scores_type: ClassVar[type[Scores]] = ClassScores
    headline: ClassVar[tuple[str, ...]] = ("error_rate", "auc")
    discrimination = "auc"
    figures = ("roc", "class_calibration", "probabilities")
    options = ("prevalence", "threshold")
    target_type: ClassVar[type[Target]] = ClassTarget

    classes: Array = field(default_factory=lambda: np.empty(0))
    shares: Array = field(default_factory=lambda: np.empty(0))

    @classmethod
    def learn(cls, y: pd.DataFrame, positive: Any = None) -> Self:
        classes = class_labels(y)
        if positive is not None:
            raise ValueError(
                f"{option('positive')} names the event among two classes, but y has {len(classes)}."
            )
        return cls([str(y.columns[0])], classes, classes)

    def targets(
        self, y: pd.DataFrame, covariates: Array, groups: Array, cohorts: Array
    ) -> list[Target]:
        if y.shape[1] != 1:
            raise ValueError(f"y must have 1 column, not {y.shape[1]}.")
        codes = self.codes(y.iloc[:, 0])
        if (codes < 0).any():
            unknown = y.iloc[:, 0][codes < 0].unique()
            raise ValueError(f"The model was not trained on class {listed(unknown)}.")
        return [self.target_type(codes, covariates, groups, cohorts, n_classes=len(self.levels))]

    def codes(self, labels: Any) -> Array:
        """Each label's place among the levels, or −1."""
        return pd.Index(self.levels).get_indexer(np.asarray(labels))

    def labels(self, codes: Array) -> Any:
        """The inverse of `codes`, as a column for a table."""
        return self.levels[codes]

    def check(self, targets: list[Target]) -> None:
        units = np.unique(np.column_stack([targets[0].y, targets[0].groups]), axis=0)[:, 0]
        if (lone := self.levels[np.bincount(units, minlength=len(self.levels)) < 2]).size:
            remedy = advice("leave it out or merge it", "add --leave-out CLASS, or merge it")
            raise ValueError(
                f"Class {listed(lone)} has only 1 sample, or only copies or replicates of one. "
                f"Each class needs at least two: {remedy}."
            )

    def with_totals(self, *targets: Target) -> Self:
        totals = self.sums(targets[0]).sum(axis=0)
        return replace(self, totals=totals[None], shares=totals / totals.sum())

    def probabilities(self, predictive: Predictive, prevalence: Prevalence = None) -> Array:
        """Draws × samples × levels. By Bayes' rule, P(h | x) ∝ P₀(h | x)·prevalence_h / share_h."""
        logs = predictive.picked(predictive.family.log_proba(predictive.eta, predictive.values))
        if prevalence is not None:
            logs = logs + np.log(self.class_mix(prevalence) / self.shares)
        values = np.exp(logs - logs.max(axis=2, keepdims=True))
        return values / values.sum(axis=2, keepdims=True)

    def class_mix(self, prevalence: Prevalence) -> Array:
        """The user's prevalence as a share for each level."""
        shares, unknown = np.empty(0), {}
        if isinstance(prevalence, Mapping | pd.Series):
            unknown = {str(name): share for name, share in prevalence.items()}
            shares = np.array([unknown.pop(str(level), np.nan) for level in self.levels])
        elif prevalence is not None:
            shares = np.array([1 - prevalence, prevalence])
        if unknown or len(shares) != len(self.levels) or not np.all(shares > 0):
            raise ValueError(
                "prevalence must be the positive class's share, between 0 and 1, or a dict with a "
                f"positive share for each of {listed(self.levels, 20)}; got {prevalence!r}."
            )
        return shares / shares.sum()

    def mean(self, predictive: Predictive, prevalence: Prevalence = None) -> Array:
        return self.probabilities(predictive, prevalence).mean(axis=0)

    def calls(self, probabilities: Array, threshold: float | None = None) -> Array:
        """Class codes, from probabilities whose last axis is the level."""
        if threshold is not None:
            raise ValueError("A threshold needs two classes; with more, use prevalence.")
        order = self.codes(self.classes)
        return order[np.argmax(probabilities[..., order], axis=-1)]

    def describe(self, predictive: Predictive, prob: float, **options: Any) -> pd.DataFrame:
        prevalence = options.get("prevalence")
        mean = self.mean(predictive, prevalence)
        draws = self.probabilities(predictive.repeated(), prevalence)
        lower, upper = interval_around(mean, draws, prob)
        calls, rows = self.calls(mean, options.get("threshold")), np.arange(len(mean))
        columns = {
            "prediction": self.labels(calls),
            "probability": mean[rows, calls],
            "lower": lower[rows, calls],
            "upper": upper[rows, calls],
            "probability_of": self.labels(calls),
            "uncertain": np.mean(self.calls(draws) == calls, axis=0) < (1 + prob) / 2,
        }
        for h, level in enumerate(self.levels):
            for suffix, values in {"": mean, "_lower": lower, "_upper": upper}.items():
                columns[f"p[{level}]{suffix}"] = values[:, h]
        return pd.DataFrame(columns)

    def observed(self, target: Target) -> dict[str, Any]:
        return {"observed": self.labels(target.y)}

    def held_out(
        self, predictive: Predictive, target: Target, prob: float, options: dict[str, Any]
    ) -> dict[str, Any]:
        return self.class_columns(target, self.mean(predictive), options.get("threshold"))

    def class_columns(
        self, target: Target, probabilities: Array, threshold: float | None = None
    ) -> dict[str, Any]:
        """`held_out`, from samples × levels probabilities."""
        called = self.labels(self.calls(probabilities, threshold))
        each = {f"p[{level}]": probabilities[:, h] for h, level in enumerate(self.levels)}
        shown = {"prediction": called, "probability": probabilities.max(axis=1)}
        return self.observed(target) | shown | each

    def class_rows(self, target: Target, probabilities: Array) -> pd.DataFrame:
        """Whole held-out rows, from samples × levels probabilities."""
        density = np.log(probabilities[np.arange(len(target)), target.y])
        return pd.DataFrame(self.class_columns(target, probabilities) | {"log_density": density})

    def ranked_by(self, predictive: Predictive) -> Array:
        return self.probabilities(predictive)

    def with_level(self, rows: pd.DataFrame, level: Array) -> pd.DataFrame:
        names = [f"average[{name}]" for name in self.levels]
        return pd.concat([rows, pd.DataFrame(level, rows.index, names)], axis=1)

    def sums(self, target: Target) -> Array:
        return target.weights[:, None] * np.eye(len(self.levels))[target.y]

    def base_rate(self, totals: Array, target: Target, prob: float) -> pd.DataFrame:
        """Under Jeffreys' prior, each class has half a sample more than it was seen to have."""
        shares = (totals + 0.5) / (totals + 0.5).sum(axis=1, keepdims=True)
        return self.with_level(self.class_rows(target, shares), shares)

    def base_rate_calls(self, rows: pd.DataFrame, cohorts: Array) -> pd.DataFrame:
        """Every call is the commonest class.

        Leaving a sample out tips an even study against it, so the folds' own calls would be wrong
        up to every time: too easy a mark to beat.
        """
        sizes = np.zeros((cohorts.max() + 1, len(self.levels)))
        np.add.at(sizes, (cohorts, self.codes(rows["observed"])), rows["weight"].to_numpy())
        return rows.assign(prediction=self.labels(self.calls(sizes)[cohorts]))

    def introduction(self, target: Target | None) -> str:
        return f"The response, {joined(self.names)}, has the classes {self._sizes(target)}."

    def _sizes(self, target: Target | None) -> str:
        sizes = [f"{share:.0%}" for share in self.shares]
        if target is not None:
            sizes = [f"{count:,}" for count in np.bincount(target.y, minlength=len(self.levels))]
        pairs = zip(self.levels, sizes, strict=True)
        return joined((f"{level} ({size})" for level, size in pairs), 50)

    def performance(self, ours: pd.Series, base: pd.Series, n_samples: float) -> str:
        return (
            f"The model calls {round(ours['errors'], 1):,g} of {n_samples:,.0f} samples wrongly; "
            f"always calling the commonest class gets {round(base['errors'], 1):,g} wrong."
        )

    def score(self, ours: pd.Series) -> str:
        return f"{100 * (1 - ours['error_rate']):.3g}% right"

    def gene_link(self, response: int) -> str:
        return "differ between the classes"

    def marks(self, target: Target) -> tuple[Array, list[Any]]:
        return target.y, list(self.levels)
