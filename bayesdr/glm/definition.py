"""The PyMC model: the one definition of every GLM, for users and for the compiler alike."""

from collections.abc import Mapping, Sequence
from typing import Any

import pymc as pm

from bayesdr.glm.components import Component
from bayesdr.glm.family import Data, Family


def define(
    family: Family,
    components: Sequence[Component],
    data: Data,
    coords: Mapping[str, Any],
    general: bool = False,
) -> pm.Model:
    """Build the model: η is the sum of the components, and the family observes y.

    A `general` model is valid for any data of the same layout: it keeps components that have no
    columns, and leaves weighting the likelihood to its caller.
    """
    with pm.Model(coords=coords) as model:
        given: dict[str, Any] = {"centre": 0.0, "unit": 1.0}
        for name, (dims, values) in data.items():
            given[name] = pm.Data("y_data" if name == "y" else name, values, dims=dims or None)
        eta = 0 * (given["weights"][:, None] if family.per_class else given["weights"])
        for component in components:
            if general or component.columns_dim is None or len(coords[component.columns_dim]):
                eta += component.build(given)
        family.observe(eta, given)
        if not general and (data["weights"][1] != 1).any():
            repeated = (given["weights"] - 1) * pm.logp(model["y"], given["y"])
            pm.Potential("replicates", repeated)
    return model
