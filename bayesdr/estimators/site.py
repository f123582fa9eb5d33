"""What `adapt` learned about a cohort, for one response."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import log_softmax

from bayesdr._util.arrays import Array
from bayesdr.estimators.profile import normal_errors
from bayesdr.glm.family import Values
from bayesdr.reduction.base import Projection
from bayesdr.responses.classes import ClassFamily


class Tilted(ClassFamily):
    """A family with `tilt` added to its middle classes' log probabilities; for predictions only."""

    name = "tilted"

    def __init__(self, family: ClassFamily, tilt: Array) -> None:
        self.family, self.tilt = family, tilt

    def log_proba(self, eta: Array, values: Values) -> Array:
        logs = self.family.log_proba(eta, values)
        logs[..., 1:-1] += self.tilt
        return log_softmax(logs, axis=-1)


@dataclass(frozen=True, eq=False)
class Site:
    """In this cohort η is  (the rest of η) + slope × (the genes' part of η) + offset + noise.

    Attributes
    ----------
    projection : the cohort's own map from aligned genes to the reduction's columns. It is None
        for a cohort on the training platform, which keeps the reduction's.
    offset : one for each column of η.
    errors : draws of the errors in the log of the slope, and in the offset.
    noise : the deviation in η of what the genes told in training, and do not tell here.
    tilt : where η is one number for three or more classes, it cannot set every class's share. This
        is then added to the log probabilities of the classes between the first and the last.
    notes : what was done, in sentences.
    """

    projection: Projection | None
    slope: float
    offset: Array
    errors: Array
    noise: float = 0.0
    tilt: Array = field(default_factory=lambda: np.empty(0))
    notes: list[str] = field(default_factory=list)

    @property
    def covariance(self) -> Array:
        return self.errors.T @ self.errors / len(self.errors)

    def errors_in(self, gene_part: Array, count: int) -> Array:
        """Draws × samples × columns of the error in η, given its genes' part.

        Every sample gets the same draws, so that its prediction depends on no other.
        """
        drawn = np.resize(self.errors, (count, self.errors.shape[1]))
        level = drawn[:, 1:] + self.noise * normal_errors(np.eye(1), count, seed=1)
        factor = np.exp(drawn[:, :1, None])
        return (factor / factor.mean() - 1) * gene_part + level[:, None]
