"""Bayesian GLMs on a few terms. PyMC is imported only when a model must be built."""

from bayesdr.glm import priors
from bayesdr.glm.components import Component, Inputs, RandomIntercept
from bayesdr.glm.family import Family
from bayesdr.glm.model import GLM
from bayesdr.glm.posterior import Posterior
from bayesdr.glm.priors import Prior, as_prior
from bayesdr.glm.tensors import coefficients

__all__ = [
    "GLM",
    "Component",
    "Family",
    "Inputs",
    "Posterior",
    "Prior",
    "RandomIntercept",
    "as_prior",
    "coefficients",
    "priors",
]
