"""The parts whose sum is the linear predictor η. Each is defined for PyMC and for draws."""

from bayesdr.glm.components.base import Component, Inputs
from bayesdr.glm.components.linear import CovariateSlopes, GeneTerms, Intercept
from bayesdr.glm.components.random_intercept import RandomIntercept

__all__ = ["Component", "CovariateSlopes", "GeneTerms", "Inputs", "Intercept", "RandomIntercept"]
