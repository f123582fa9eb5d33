"""Three or more classes in no order."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special
from scipy.linalg import helmert

from bayesdr._util.arrays import Array
from bayesdr.glm.family import Data, Values
from bayesdr.responses.classes import Classes, ClassFamily
from bayesdr.samples.target import Target


class Softmax(ClassFamily):
    """P(h) ∝ exp(η_h)."""

    name = "softmax"
    description = "multinomial logistic regression"
    per_class = True

    def data(self, target: Target) -> Data:
        return {
            "codes": (("class",), np.arange(target.n_classes)),
            "contrasts": (("contrast", "class"), helmert(target.n_classes)),
        }

    def observe(self, eta: Any, data: Mapping[str, Any]) -> None:
        import pymc as pm
        import pytensor.tensor as pt
        from pytensor.gradient import disconnected_grad

        def dist(eta: Any, codes: Any, size: Any) -> Any:
            return pm.Categorical.dist(logit_p=eta, size=size)

        def logp(y: Any, eta: Any, codes: Any) -> Any:
            z = eta - disconnected_grad(eta.max(axis=-1, keepdims=True))
            return (pt.eq(y[:, None], codes) * z).sum(axis=-1) - pt.log(pt.exp(z).sum(axis=-1))

        pm.CustomDist(
            "y",
            eta,
            data["codes"],
            dist=dist,
            logp=logp,
            signature="(h),(h)->()",
            observed=data["y"],
            dims="obs",
        )

    def log_proba(self, eta: Array, values: Values) -> Array:
        return special.log_softmax(eta, axis=-1)


@dataclass(frozen=True, eq=False)
class Multiclass(Classes):
    name = "multiclass"
    noun = "more than two classes"
    families = (Softmax(),)

    def contrasts(self, response: int = 0) -> list[str]:
        return [f"{level} vs rest" for level in self.levels]

    def effect_meaning(self, response: int, unit: str) -> str:
        return f"the mean in the class named minus that in the rest, in {unit}"
