"""What a likelihood must offer. The built-in ones are declared in `bayesdr.responses`."""

from collections.abc import Mapping
from typing import Any, ClassVar

from numpy.random import Generator

from bayesdr._util.arrays import Array
from bayesdr.samples.target import Target

#: A posterior's draws with the chains joined, and its family's constants, by name.
type Values = Mapping[str, Array]
#: Arrays for a PyMC model, by name, each with the names of its dimensions.
type Data = dict[str, tuple[tuple[str, ...], Any]]


class Family:
    """A likelihood in PyMC, with its twin in NumPy for predictions.

    In the NumPy methods `eta` is draws × samples, or draws × samples × classes if `per_class`.
    To write your own, subclass `ClassFamily` or `ContinuousFamily`, or a built-in family.
    """

    name: ClassVar[str]
    #: Completes "a Bayesian …" in the summary and the report.
    description: ClassVar[str] = "generalised linear model"
    #: Whether each class has its own linear predictor.
    per_class: ClassVar[bool] = False
    #: The variables that the report lists, and what it calls them.
    reported: ClassVar[dict[str, str]] = {}

    def data(self, target: Target) -> Data:
        """Check the response, and return what the model needs besides y.

        Entries `centre` and `unit` give the location and scale of the linear predictor. Those
        without the dimension "obs" are kept with the posterior, as its constants.
        """
        return {}

    def observe(self, eta: Any, data: Mapping[str, Any]) -> None:
        """Add "y", over "obs", to the current PyMC model. The first axis of `eta` is "obs"."""
        raise NotImplementedError

    def log_density(self, eta: Array, target: Target, values: Values) -> Array:
        """Each response's log density, unweighted: draws × samples."""
        raise NotImplementedError

    def simulate(self, eta: Array, rng: Generator, values: Values) -> Array:
        """Predictive draws of y: draws × samples."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"
