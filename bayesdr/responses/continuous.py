"""One or several measured quantities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import special

from bayesdr._util.arrays import Array
from bayesdr._util.intervals import interval
from bayesdr._util.spelling import listed
from bayesdr._util.text import cell, counted, joined, plain
from bayesdr.glm.family import Data, Family, Values
from bayesdr.glm.predictive import Predictive
from bayesdr.responses.base import Bins, Response, finite_numbers
from bayesdr.samples import metrics
from bayesdr.samples.metrics import Estimate
from bayesdr.samples.target import Target

#: The central intervals whose coverage a calibration table shows.
NOMINAL = (0.5, 0.8, 0.9, 0.95)
#: At most this share of the values, at each end, can be wild; more would be a feature of y.
MOST_WILD = 0.05


class ContinuousTarget(Target):
    kind = "continuous"


class ContinuousFamily(Family):
    """A likelihood for a quantity whose mean is η.

    A subclass writes `observe`, `log_density`, `cdf` and `quantile`.
    """

    def data(self, target: Target) -> Data:
        if np.ptp(target.y) == 0:
            raise ValueError("y is constant, so there is nothing to model.")
        centre = np.average(target.y, weights=target.weights)
        unit = np.sqrt(np.average((target.y - centre) ** 2, weights=target.weights))
        return {"centre": ((), centre), "unit": ((), unit)}

    def cdf(self, y: Array, eta: Array, values: Values) -> Array:
        """P(Y ≤ y): draws × samples."""
        raise NotImplementedError

    def quantile(self, level: Array, eta: Array, values: Values) -> Array:
        """The inverse of `cdf`; `level` broadcasts against `eta`."""
        raise NotImplementedError

    def simulate(self, eta: Array, rng: Generator, values: Values) -> Array:
        return self.quantile(rng.random(eta.shape), eta, values)


class Normal(ContinuousFamily):
    """y ~ Normal(η, σ)."""

    name = "normal"
    description = "normal linear model"
    reported: ClassVar[dict[str, str]] = {"sigma": "σ, the residual deviation"}

    def observe(self, eta: Any, data: Mapping[str, Any]) -> None:
        import pymc as pm

        pm.Normal("y", eta, self.build_sigma(eta, data), observed=data["y"], dims="obs")

    def build_sigma(self, eta: Any, data: Mapping[str, Any]) -> Any:
        """σ in the PyMC model. Its floor keeps the posterior proper if η reproduces y exactly."""
        import pymc as pm

        return pm.Deterministic("sigma", data["unit"] * (1e-4 + pm.HalfNormal("sigma_raw", 1.0)))

    def sigma(self, eta: Array, values: Values) -> Array:
        """σ for each draw, to broadcast against `eta`."""
        return values["sigma"][:, None]

    def log_density(self, eta: Array, target: Target, values: Values) -> Array:
        sigma = self.sigma(eta, values)
        return -(((target.y - eta) / sigma) ** 2 + np.log(2 * np.pi)) / 2 - np.log(sigma)

    def cdf(self, y: Array, eta: Array, values: Values) -> Array:
        return special.ndtr((y - eta) / self.sigma(eta, values))

    def quantile(self, level: Array, eta: Array, values: Values) -> Array:
        return eta + self.sigma(eta, values) * special.ndtri(level)


class NormalVarying(Normal):
    """y ~ Normal(η, σ·exp(b·(η − ȳ) / s_y)), so `sigma` is the deviation at the mean of y."""

    name = "normal_varying"
    description = "normal linear model whose variance depends on its mean"
    reported: ClassVar[dict[str, str]] = Normal.reported | {"sigma_slope": "slope of log σ"}

    def build_sigma(self, eta: Any, data: Mapping[str, Any]) -> Any:
        import pymc as pm

        sigma, slope = super().build_sigma(eta, data), pm.Normal("sigma_slope", sigma=0.5)
        return sigma * pm.math.exp(slope / data["unit"] * (eta - data["centre"]))

    def sigma(self, eta: Array, values: Values) -> Array:
        standard = (eta - values["centre"]) / values["unit"]
        return values["sigma"][:, None] * np.exp(values["sigma_slope"][:, None] * standard)


class StudentT(Normal):
    """y ~ StudentT(ν, η, σ), for errors with heavy tails; ν = 2 + Gamma(2, rate 0.1).

    References
    ----------
    Juárez and Steel (2010). Model-based clustering of non-Gaussian panel data based on skew-t
    distributions. Journal of Business & Economic Statistics 28, 52–66: the gamma prior.
    """

    name = "student_t"
    description = "linear model with Student-t errors"
    reported: ClassVar[dict[str, str]] = {
        "sigma": "σ, the errors' scale",
        "nu": "ν, their degrees of freedom",
    }

    def observe(self, eta: Any, data: Mapping[str, Any]) -> None:
        import pymc as pm

        sigma = self.build_sigma(eta, data)
        nu = pm.Deterministic("nu", 2 + pm.Gamma("nu_raw", 2.0, 0.1))
        pm.StudentT("y", nu=nu, mu=eta, sigma=sigma, observed=data["y"], dims="obs")

    def log_density(self, eta: Array, target: Target, values: Values) -> Array:
        # log f = −log(σ·√ν·B(ν/2, 1/2)) − (ν + 1)/2 · log(1 + t²/ν), with t = (y − η)/σ.
        nu, sigma = values["nu"][:, None], self.sigma(eta, values)
        normaliser = np.log(sigma * np.sqrt(nu)) + special.betaln(nu / 2, 0.5)
        return -normaliser - (nu + 1) / 2 * np.log1p(((target.y - eta) / sigma) ** 2 / nu)

    def cdf(self, y: Array, eta: Array, values: Values) -> Array:
        return special.stdtr(values["nu"][:, None], (y - eta) / self.sigma(eta, values))

    def quantile(self, level: Array, eta: Array, values: Values) -> Array:
        return eta + self.sigma(eta, values) * special.stdtrit(values["nu"][:, None], level)

    def simulate(self, eta: Array, rng: Generator, values: Values) -> Array:
        return eta + self.sigma(eta, values) * rng.standard_t(values["nu"][:, None], eta.shape)


@dataclass(frozen=True, eq=False)
class Continuous(Response):
    name = "continuous"
    kind = "continuous"
    noun = "a continuous response"
    families = (Normal(), NormalVarying(), StudentT())
    family_base = ContinuousFamily
    # σ is learned on cross-fitted terms, so it holds the reduction's error already.
    needs_halves = False
    headline = ("r2", "coverage")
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
        draws = predictive.family.quantile(levels, predictive.eta, predictive.values)
        lower, upper = interval(predictive.picked(draws), prob)
        return pd.DataFrame({"prediction": self.mean(predictive), "lower": lower, "upper": upper})

    def held_out(self, predictive: Predictive, target: Target, prob: float) -> dict[str, Any]:
        below = predictive.family.cdf(target.y, predictive.eta, predictive.values)
        described = {name: x.to_numpy() for name, x in self.describe(predictive, prob).items()}
        return self.observed(target) | described | {"quantile": predictive.picked(below).mean(0)}

    def measure(self, rows: pd.DataFrame, ranks: bool) -> dict[str, Estimate]:
        names = ["observed", "prediction", "lower", "upper", "weight"]
        y, guess, lower, upper, weights = rows[names].to_numpy().T
        return {
            "r2": metrics.r2(y, guess, weights),
            "rmse": metrics.rmse(y, guess, weights),
            "coverage": metrics.mean((lower <= y) & (y <= upper), weights),
        }

    def calibration(self, rows: pd.DataFrame, prob: float) -> Bins:
        reach, everyone = np.abs(2 * rows["quantile"].to_numpy() - 1), np.ones(len(rows), bool)
        return {
            f"{level:.0%}": (level * everyone, reach <= level, everyone)
            for level in sorted({*NOMINAL, prob})
        }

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


def ordinary_range(y: Array) -> tuple[float, float]:
    """The least and the largest value that are not wild."""
    return -_largest_ordinary(-y), _largest_ordinary(y)


def _largest_ordinary(y: Array) -> float:
    """Values are wild beyond a gap that the tail below it does not explain.

    The gap must be wider than the range of the central 90% of the values, and than twice the
    distance from the median to where it starts. A long tail, as of a lognormal, stretches the
    second; and in a small study the gap must be wider still, by 1 + 10/n.
    """
    ordered, n = np.sort(y), len(y)
    count = max(int(MOST_WILD * n), 1)
    bulk = ordered[n - count - 1] - ordered[count]
    top = ordered[n - count - 1 :]
    needed = np.maximum(bulk, 2 * (top[:-1] - np.median(y))) * (1 + 10 / n)
    beyond = np.flatnonzero((np.diff(top) > needed) & (bulk > 0))
    return float(top[beyond[0]] if beyond.size else top[-1])
