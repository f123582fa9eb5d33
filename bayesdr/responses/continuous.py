"""One or several measured quantities."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.intervals import interval
from bayesdr._util.spelling import listed
from bayesdr._util.text import cell, counted, joined, plain
from bayesdr.glm.predictive import Predictive
from bayesdr.responses.base import Response, finite_numbers
from bayesdr.responses.continuous_families import ContinuousFamily, Normal, NormalVarying, StudentT
from bayesdr.responses.continuous_scoring import ContinuousScores, student_t_rows
from bayesdr.samples.target import Target

#: At most this share of the values, at each end, can be wild; more would be a feature of y.
MOST_WILD = 0.05
#: In a small study this many can be, or they would hide each other.
FEW_SLIPS = 4


class ContinuousTarget(Target):
    kind = "continuous"


@dataclass(frozen=True, eq=False)
class Continuous(Response):
    name = "continuous"
    kind = "continuous"
    noun = "a continuous response"
    families = (Normal(), NormalVarying(), StudentT())
    family_base = ContinuousFamily
    # σ is learned on cross-fitted terms, so it holds the reduction's error already.
    needs_halves = False
    scores_type = ContinuousScores
    headline = ("r2", "coverage")
    discrimination = "r2"
    figures = ("predicted", "coverage")

    @classmethod
    def learn(cls, y: pd.DataFrame, positive: Any = None) -> Self:
        names = [str(name) for name in y.columns]
        if len(set(names)) < len(names):
            raise ValueError(f"The responses need different names, not {listed(names)}.")
        return cls(names)

    def mended(self, y: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, list[Any]]]:
        """A wild value becomes the most extreme of the others.

        If it is a slip, it then does little harm. If it is true, it keeps its rank.
        """
        y, notes = y.copy(), {}
        for k, (name, column) in enumerate(y.items()):
            values = finite_numbers(column)
            held = values.clip(*ordinary_range(values))
            if (wild := held != values).any():
                y.isetitem(k, held)
                sentence = (
                    f"{counted(wild.sum(), 'value')} of {name} lay far from all the others, and "
                    "the nearest ordinary value was used instead"
                )
                notes[sentence] = y.index[wild].tolist()
        return y, notes

    def targets(
        self, y: pd.DataFrame, covariates: Array, groups: Array, cohorts: Array
    ) -> list[Target]:
        if y.shape[1] != len(self.names):
            raise ValueError(f"y must have {len(self.names)} column(s), not {y.shape[1]}.")
        y = y.rename(columns=str)
        y = y[self.names] if set(y.columns) == set(self.names) else y
        return [
            ContinuousTarget(finite_numbers(y[name]), covariates, groups, cohorts) for name in y
        ]

    def describe(self, predictive: Predictive, prob: float, **options: Any) -> pd.DataFrame:
        # One quantile of the errors for each draw, the same for all samples, so that a sample's
        # interval does not depend on the others.
        n = len(predictive.eta)
        levels = np.random.default_rng(0).permutation((np.arange(n) + 0.5) / n)[:, None]
        lower, upper = interval(_quantiles(predictive, levels), prob)
        return pd.DataFrame({"prediction": self.mean(predictive), "lower": lower, "upper": upper})

    def held_out(
        self, predictive: Predictive, target: Target, prob: float, options: dict[str, Any]
    ) -> dict[str, Any]:
        below = predictive.family.cdf(target.y, predictive.eta, predictive.values)
        described = {name: x.to_numpy() for name, x in self.describe(predictive, prob).items()}
        return self.observed(target) | described | {"quantile": predictive.picked(below).mean(0)}

    def sums(self, target: Target) -> Array:
        return target.weights[:, None] * np.vander(target.y, 3, increasing=True)

    def base_rate(self, totals: Array, target: Target, prob: float) -> pd.DataFrame:
        """With flat priors, a new y is Student's t(n − 1) around the mean, at s·√(1 + 1/n)."""
        n, total, squares = totals.T
        mean, freedom = total / n, np.maximum(n - 1, 1)
        variance = np.maximum(squares - n * mean**2, 1e-15 * squares + 1e-300) / freedom
        return student_t_rows(target.y, mean, np.sqrt(variance * (1 + 1 / n)), freedom, prob)

    def introduction(self, target: Target | None) -> str:
        names = joined(self.names, 20)
        if len(self.names) > 1:
            return f"The responses, {names}, are continuous, and each has its own model."
        span = "" if target is None else f", from {cell(target.y.min())} to {cell(target.y.max())}"
        return f"The response, {names}, is continuous{span}."

    def legend(self, prob: float) -> list[str]:
        return [f"Coverage is that of the {prob:.0%} predictive intervals."]

    def performance(self, ours: pd.Series, base: pd.Series, n_samples: float) -> str:
        return (
            f"The typical error is {cell(ours['rmse'])}, against {cell(base['rmse'])} from always "
            "predicting the mean."
        )

    def score(self, ours: pd.Series) -> str:
        return f"R² = {ours['r2']:.2f}"

    def contrasts(self, response: int = 0) -> list[str]:
        return [f"per unit of {self.names[response]}"]

    def effect_meaning(self, response: int, unit: str) -> str:
        return f"the change per unit of {plain(self.names[response])}, in {unit}"

    def gene_link(self, response: int) -> str:
        return f"move with {plain(self.names[response])}"


def _quantiles(predictive: Predictive, levels: Array) -> Array:
    """Draws × samples. A draw that leave-one-out picks twice gets a different level each time."""
    family, values, order = predictive.family, predictive.values, predictive.order
    if order is None:
        return family.quantile(levels, predictive.eta, values)
    eta = predictive.linear()
    # Each pair of a draw and a sample becomes a draw of its own.
    values = values | {
        name: values[name][order.ravel()]
        for name in predictive.posterior.draws
        if values[name].ndim == 1
    }
    each = np.repeat(levels, eta.shape[1], axis=0)
    return family.quantile(each, eta.reshape(-1, 1), values).reshape(eta.shape)


def ordinary_range(y: Array) -> tuple[float, float]:
    """The least and the largest value that are not wild."""
    return -_largest_ordinary(-y), _largest_ordinary(y)


def _largest_ordinary(y: Array) -> float:
    """Values are wild beyond a gap that the tail below it does not explain.

    The gap must be wider than the range of the values that cannot be wild, and than twice the
    distance from the median to where it starts. A long tail, as of a lognormal, stretches the
    second; and in a small study the gap must be wider still, by 1 + 10/n.
    """
    ordered, n = np.sort(y), len(y)
    count = max(int(MOST_WILD * n), min(FEW_SLIPS, n // 6), 1)
    bulk = ordered[n - count - 1] - ordered[count]
    top = ordered[n - count - 1 :]
    needed = np.maximum(bulk, 2 * (top[:-1] - np.median(y))) * (1 + 10 / n)
    beyond = np.flatnonzero((np.diff(top) > needed) & (bulk > 0))
    return float(top[beyond[0]] if beyond.size else top[-1])
