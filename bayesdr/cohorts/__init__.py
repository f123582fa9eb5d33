"""A fitted model in another cohort: whether it has shifted, how to adapt, and its equation."""

from bayesdr.cohorts.adapting import SmallCohortError, adapt, adaptation
from bayesdr.cohorts.equations import Equation, equation
from bayesdr.cohorts.shift import FEWEST_SAMPLES, has_shifted

__all__ = [
    "FEWEST_SAMPLES",
    "Equation",
    "SmallCohortError",
    "adapt",
    "adaptation",
    "equation",
    "has_shifted",
]
