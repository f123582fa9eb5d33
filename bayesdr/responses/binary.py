"""Two classes, of which one is the event."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from bayesdr._util.arrays import Array
from bayesdr._util.intervals import check_probability, interval_around
from bayesdr._util.spelling import listed, option
from bayesdr._util.text import plain
from bayesdr.glm.family import Values
from bayesdr.glm.predictive import Predictive
from bayesdr.responses.class_labels import class_labels, has_order, is_reference
from bayesdr.responses.class_scoring import BinaryScores
from bayesdr.responses.classes import Classes, ClassFamily, ClassTarget
from bayesdr.samples.target import Target


class BinaryTarget(ClassTarget):
    @cached_property
    def columns(self) -> Array:
        """The event's indicator."""
        return self.y[:, None].astype(float)


def log_sigmoid(z: Any) -> Any:
    """log 1/(1 + e^−z) = min(z, 0) − log(1 + e^−|z|), in PyMC: one exp serves the gradient too."""
    import pymc as pm

    return (z - abs(z)) / 2 - pm.math.log(1 + pm.math.exp(-abs(z)))


class Logit(ClassFamily):
    """P(event) = 1 / (1 + e^−η)."""

    name = "logit"
    description = "logistic regression"

    def observe(self, eta: Any, data: Mapping[str, Any]) -> None:
        import pymc as pm

        def dist(eta: Any, size: Any) -> Any:
            return pm.Bernoulli.dist(logit_p=eta, size=size)

        def logp(y: Any, eta: Any) -> Any:
            return log_sigmoid((2.0 * y - 1) * eta)

        pm.CustomDist("y", eta, dist=dist, logp=logp, observed=data["y"], dims="obs")

    def log_proba(self, eta: Array, values: Values) -> Array:
        return special.log_expit(np.stack([-eta, eta], axis=-1))


class Probit(ClassFamily):
    """P(event) = Φ(η)."""

    name = "probit"
    description = "probit regression"

    def observe(self, eta: Any, data: Mapping[str, Any]) -> None:
        import pymc as pm
        import pytensor.tensor as pt

        def dist(eta: Any, size: Any) -> Any:
            return pm.Bernoulli.dist(p=pm.math.invprobit(eta), size=size)

        def logp(y: Any, eta: Any) -> Any:
            # log Φ(−z) = log(erfc(z/√2) / 2). Past z = 35, where erfc underflows, it goes on as
            # its asymptote −z²/2 − log z.
            z = (1 - 2.0 * y) * eta
            near, excess = pt.minimum(z, 35), pt.maximum(z - 35, 0)
            return pt.log(pt.erfc(near / np.sqrt(2)) / 2) - excess * (excess / 2 + 35 + 1 / 35)

        pm.CustomDist("y", eta, dist=dist, logp=logp, observed=data["y"], dims="obs")

    def log_proba(self, eta: Array, values: Values) -> Array:
        return special.log_ndtr(np.stack([-eta, eta], axis=-1))


@dataclass(frozen=True, eq=False)
class Binary(Classes):
    """The last of the two `levels` is the event, or positive class."""

    name = "binary"
    noun = "two classes"
    families = (Logit(), Probit())
    target_type = BinaryTarget
    scores_type = BinaryScores

    @classmethod
    def suits(cls, y: pd.DataFrame) -> bool:
        return y.iloc[:, 0].nunique() <= 2

    @classmethod
    def learn(cls, y: pd.DataFrame, positive: Any = None) -> Self:
        first, last = classes = class_labels(y)
        if positive is None:
            swapped = not has_order(y) and is_reference(last, first) > is_reference(first, last)
        else:
            swapped, found = (level == positive or str(level) == str(positive) for level in classes)
            if not (swapped or found):
                raise ValueError(
                    f"{option('positive', positive)} is not one of the classes {listed(classes)}."
                )
        return cls([str(y.columns[0])], classes[::-1] if swapped else classes, classes)

    def calls(self, probabilities: Array, threshold: float | None = None) -> Array:
        if threshold is not None:
            check_probability(threshold, "threshold")
            # p > t exactly where p·(1 − t) > (1 − p)·t.
            probabilities = probabilities * [threshold, 1 - threshold]
        return super().calls(probabilities)

    def describe(self, predictive: Predictive, prob: float, **options: Any) -> pd.DataFrame:
        prevalence, threshold = options.get("prevalence"), options.get("threshold")
        mean = self.mean(predictive, prevalence)
        draws = self.probabilities(predictive.repeated(), prevalence)
        lower, upper = interval_around(mean[:, 1], draws[..., 1], prob)
        cut = threshold or 0.5
        return pd.DataFrame(
            {
                "prediction": self.levels[self.calls(mean, threshold)],
                "probability": mean[:, 1],
                "lower": lower,
                "upper": upper,
                "probability_of": self.levels[np.ones(len(mean), dtype=int)],
                "uncertain": (lower <= cut) & (cut <= upper),
            }
        )

    def scoring_options(self, target: Target, **given: Any) -> dict[str, Any]:
        threshold = given.pop("threshold", None)
        return super().scoring_options(target, **given) | {"threshold": threshold}

    def class_columns(
        self, target: Target, probabilities: Array, threshold: float | None = None
    ) -> dict[str, Any]:
        columns = super().class_columns(target, probabilities, threshold)
        return columns | {"probability": probabilities[:, 1]}

    def introduction(self, target: Target | None) -> str:
        return " ".join([super().introduction(target), *self.legend(0)])

    def legend(self, prob: float) -> list[str]:
        return [f"The positive class is {plain(self.levels[1])}."]

    def contrasts(self, response: int = 0) -> list[str]:
        return [f"{self.levels[1]} vs {self.levels[0]}"]

    def effect_meaning(self, response: int, unit: str) -> str:
        other, event = map(plain, self.levels)
        return f"the mean in {event} minus that in {other}, in {unit}"
