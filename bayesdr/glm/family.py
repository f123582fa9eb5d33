"""What a likelihood must offer. The built-in ones are declared in `bayesdr.responses`."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from bayesdr._util.arrays import Array
from bayesdr.samples.target import Target

#: A posterior's draws with the chains joined, and its family's constants, by name.
type Values = Mapping[str, Array]
#: Arrays for a PyMC model, by name, each with the names of its dimensions.
type Data = dict[str, tuple[tuple[str, ...], Any]]


def checked_data(parts: Iterable[Data]) -> Data:
    """The data of several parts of a model together, as doubles whose shapes fit each other."""
    data: Data = {}
    sizes: dict[str, int] = {}
    for name, entry in (item for part in parts for item in part.items()):
        if name in data:
            raise ValueError(f"Two parts of the model have data named {name!r}.")
        if not isinstance(entry, tuple) or len(entry) != 2:
            raise ValueError(f"The data {name!r} must be a pair such as (('obs',), values).")
        dims = (entry[0],) if isinstance(entry[0], str) else tuple(entry[0])
        values = np.asarray(entry[1], dtype=float)
        known = tuple(map(sizes.setdefault, dims, values.shape))
        if values.ndim != len(dims) or values.shape != known or "obs" in dims[1:]:
            raise ValueError(
                f"The data {name!r} have shape {values.shape}, which does not fit {dims}. "
                "Samples are the dimension 'obs', which comes first."
            )
        if "obs" in dims and not np.isfinite(values).all():
            raise ValueError(f"There are missing or infinite values in {name}.")
        data[name] = dims, values
    return data


def sizes_of(data: Data) -> dict[str, int]:
    """The length of each dimension."""
    return {dim: n for dims, x in data.values() for dim, n in zip(dims, x.shape, strict=True)}


def name_in_pymc(name: str) -> str:
    """What an entry of `Data` is called in the PyMC model, where "y" is the observed variable."""
    return "y_data" if name == "y" else name


def as_in_pymc(data: Data) -> Data:
    """The data as users find them in the PyMC model: terms are a matrix, as `transform` gives."""
    shown = {name_in_pymc(name): entry for name, entry in data.items()}
    _, terms = data["terms"]
    if terms.ndim == 3:
        n_samples, n_terms, n_classes = terms.shape
        shown["terms"] = ("obs", "score"), terms.reshape(n_samples, n_terms * n_classes)
    return shown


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

    def __init_subclass__(cls) -> None:
        """A family that does not name or describe itself does not pass for its parent."""
        if "name" not in vars(cls):
            cls.name = cls.__name__
            if "description" not in vars(cls):
                cls.description = f"model with the {cls.name} likelihood"

    def data(self, target: Target) -> Data:
        """Check the response, and return what the model needs besides y.

        Entries `centre` and `unit` give the location and scale of the linear predictor. Those
        without the dimension "obs" are kept with the posterior, as its constants.
        """
        return {}

    def in_own_units(self, data: dict[str, Array]) -> tuple[dict[str, Array], dict[str, float]]:
        """The arrays that the compiled model samples, in units that the user's do not affect.

        The second result is what to add to variables afterwards, to give the same posterior.
        """
        return data, {}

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
