"""Likelihoods for a measured quantity."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from scipy import special

from bayesdr._util.arrays import Array
from bayesdr.glm.family import Data, Family, Values
from bayesdr.samples.target import Target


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
        return student_t_log_density(target.y, eta, self.sigma(eta, values), values["nu"][:, None])

    def cdf(self, y: Array, eta: Array, values: Values) -> Array:
        return special.stdtr(values["nu"][:, None], (y - eta) / self.sigma(eta, values))

    def quantile(self, level: Array, eta: Array, values: Values) -> Array:
        return eta + self.sigma(eta, values) * special.stdtrit(values["nu"][:, None], level)

    def simulate(self, eta: Array, rng: Generator, values: Values) -> Array:
        return eta + self.sigma(eta, values) * rng.standard_t(values["nu"][:, None], eta.shape)


def student_t_log_density(y: Array, centre: Any, scale: Any, nu: Any) -> Array:
    """log f = −log(σ·√ν·B(ν/2, 1/2)) − (ν + 1)/2 · log(1 + t²/ν), with t = (y − centre)/σ."""
    normaliser = np.log(scale * np.sqrt(nu)) + special.betaln(nu / 2, 0.5)
    return -normaliser - (nu + 1) / 2 * np.log1p(((y - centre) / scale) ** 2 / nu)
