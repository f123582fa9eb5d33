"""Three or more classes that have an order, such as grades: an ordered pandas Categorical."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import special

from bayesdr._util.arrays import Array
from bayesdr._util.text import joined, plain
from bayesdr.glm.family import Data, Family, Values
from bayesdr.responses.binary import log_sigmoid
from bayesdr.responses.class_labels import has_order
from bayesdr.responses.class_scoring import OrdinalScores
from bayesdr.responses.classes import Classes, ClassFamily, ClassTarget
from bayesdr.responses.continuous import ContinuousTarget
from bayesdr.responses.multiclass import Softmax
from bayesdr.samples.target import Target


class OrdinalTarget(ClassTarget):
    ordered = True

    @cached_property
    def columns(self) -> Array:
        """The codes themselves, so that a gene's effect is a trend."""
        return self.y[:, None].astype(float)

    def unordered(self) -> Target:
        parts = self.y, self.covariates, self.groups, self.cohorts
        return ClassTarget(*parts, n_classes=self.n_classes)

    def trend(self) -> Target:
        return ContinuousTarget(self.y.astype(float), self.covariates, self.groups, self.cohorts)


class Cumulative(ClassFamily):
    """The cumulative logit link: P(y > c) = 1 / (1 + e^−(η − cutpoint_c)).

    The cutpoints average zero, since η has an intercept. Their gaps are LogNormal(0.5, 1).

    References
    ----------
    McCullagh (1980). Regression models for ordinal data. JRSS B 42, 109–142.
    """

    name = "cumulative"
    description = "cumulative logit (proportional odds) model"
    reported: ClassVar[dict[str, str]] = {"cutpoint": "cutpoint"}

    def data(self, target: Target) -> Data:
        n_cuts = target.n_classes - 1
        steps = np.tri(n_cuts, n_cuts - 1, -1).T  # steps[g, c] = 1 if cutpoint c is above gap g
        return {
            "class_below": (("cut",), np.arange(n_cuts)),
            "class_in_gap": (("gap",), np.arange(1, n_cuts)),
            "gap_steps": (("gap", "cut"), steps - steps.mean(axis=1, keepdims=True)),
        }

    def observe(self, eta: Any, data: Mapping[str, Any]) -> None:
        import pymc as pm
        import pytensor.tensor as pt

        gaps = pt.exp(pm.Normal("gap_raw", 0.5, 1.0, dims="gap"))
        cuts = (gaps[:, None] * data["gap_steps"]).sum(axis=0)
        cuts = pm.Deterministic("cutpoint", cuts, dims="cut")

        def dist(eta: Any, cuts: Any, gaps: Any, below: Any, inside: Any, size: Any) -> Any:
            latent = pm.Logistic.dist(eta, 1.0, size=eta.shape)
            return (latent[:, None] > cuts).sum(axis=-1)

        def logp(y: Any, eta: Any, cuts: Any, gaps: Any, below: Any, inside: Any) -> Any:
            # Between cutpoints l < u: σ(u − η) − σ(l − η) = σ(u − η)·σ(η − l)·(1 − e^−(u − l)).
            # The lowest class has only the first factor, and the highest only the second.
            upper, lower = (1.0 * pt.eq(y[:, None], codes) for codes in (below, below + 1))
            return (
                upper.sum(axis=-1) * log_sigmoid((upper * cuts).sum(axis=-1) - eta)
                + lower.sum(axis=-1) * log_sigmoid(eta - (lower * cuts).sum(axis=-1))
                + (pt.eq(y[:, None], inside) * pt.log(-pt.expm1(-gaps))).sum(axis=-1)
            )

        given = eta, cuts, gaps, data["class_below"], data["class_in_gap"]
        pm.CustomDist(
            "y",
            *given,
            dist=dist,
            logp=logp,
            signature="(t),(c),(g),(c),(g)->(t)",
            observed=data["y"],
            dims="obs",
        )

    def log_proba(self, eta: Array, values: Values) -> Array:
        cuts = values["cutpoint"][:, None]
        logs = np.zeros((*eta.shape, cuts.shape[2] + 1))
        logs[..., :-1] += special.log_expit(cuts - eta[..., None])
        logs[..., 1:] += special.log_expit(eta[..., None] - cuts)
        logs[..., 1:-1] += np.log(-np.expm1(-np.diff(cuts)))
        return logs


@dataclass(frozen=True, eq=False)
class Ordinal(Classes):
    name = "ordinal"
    noun = "ordered classes"
    families = (Cumulative(), Softmax())
    target_type = OrdinalTarget
    scores_type = OrdinalScores
    headline = ("error_rate", "auc", "concordance")
    discrimination = "concordance"

    @classmethod
    def suits(cls, y: pd.DataFrame) -> bool:
        return has_order(y) and y.iloc[:, 0].nunique() > 2

    def family(self, wanted: str | Family | None, scores_by_class: bool = False) -> Family:
        """`Stack` gives ordered and unordered scores for each class, which a softmax weighs."""
        return super().family("softmax" if wanted is None and scores_by_class else wanted)

    def labels(self, codes: Array) -> pd.Categorical:
        return pd.Categorical.from_codes(codes, pd.Index(self.levels), ordered=True)

    def introduction(self, target: Target | None) -> str:
        return f"The response, {joined(self.names)}, has the ordered classes {self._sizes(target)}."

    def contrasts(self, response: int = 0) -> list[str]:
        return [f"per step from {self.levels[0]} to {self.levels[-1]}"]

    def contrast_weights(self, n_outputs: int) -> Array:
        """The least-squares slope of η_h on the code h."""
        centred = np.arange(n_outputs) - (n_outputs - 1) / 2
        return centred[:, None] / (centred @ centred)

    def effect_meaning(self, response: int, unit: str) -> str:
        lowest, highest = plain(self.levels[0]), plain(self.levels[-1])
        return f"the trend: the change for each step from {lowest} to {highest}, in {unit}"

    def gene_link(self, response: int) -> str:
        return f"rise or fall with {plain(self.names[0])}"
