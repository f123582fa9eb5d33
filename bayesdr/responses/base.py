"""What every kind of response offers to the other layers, which never ask which kind it is."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import advice, hint, listed
from bayesdr.glm import Family
from bayesdr.glm.predictive import Predictive
from bayesdr.samples.metrics import Estimate
from bayesdr.samples.target import Target

#: What an estimator takes. Two classes, more classes and ordered classes are all "classes".
type Kind = Literal["classes", "continuous", "survival"]
#: For each bin of a calibration table: what was claimed, what came true, and who is in the bin.
type Bins = dict[str, tuple[Array, Array, Array]]


@dataclass(frozen=True, eq=False)
class Response:
    """What was learned about y, and all that depends on its kind.

    Attributes
    ----------
    names : the response's name, or one name for each of several continuous responses.
    levels : class labels in the order of their codes; empty unless y holds classes.
    """

    name: ClassVar[str]
    kind: ClassVar[Kind]
    #: The kind in a message.
    noun: ClassVar[str]
    #: The built-in likelihoods, the default first, and the class that a user's must derive from.
    families: ClassVar[tuple[Family, ...]]
    family_base: ClassVar[type[Family]]
    #: Whether intervals on predictions need the half-sample reductions.
    needs_halves: ClassVar[bool] = True
    #: Whether those intervals are for the truth, and so must allow for signal that was missed.
    bounds_truth: ClassVar[bool] = False
    #: The metrics that say most.
    headline: ClassVar[tuple[str, ...]]
    #: The report's figures, by their names in `report.figures`.
    figures: ClassVar[tuple[str, ...]]
    #: The arguments of `describe` that a user may set.
    options: ClassVar[tuple[str, ...]] = ()

    names: list[str]
    levels: Array = field(default_factory=lambda: np.empty(0))

    # Reading y

    @classmethod
    def suits(cls, y: pd.DataFrame) -> bool:
        """Whether y is for this class, among those of its kind."""
        return True

    @classmethod
    def table(cls, y: pd.DataFrame) -> pd.DataFrame:
        """The user's table in this kind's standard columns, with its gaps still in place."""
        return y

    @classmethod
    def learn(cls, y: pd.DataFrame, positive: Any = None) -> Self:
        raise NotImplementedError

    def mended(self, y: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, list[Any]]]:
        """y with wild values held in, and for each sentence that says so, the samples it names."""
        return y, {}

    def targets(
        self, y: pd.DataFrame, covariates: Array, groups: Array, cohorts: Array
    ) -> list[Target]:
        """One target for each response."""
        raise NotImplementedError

    def check(self, targets: list[Target]) -> None:
        """Refuse training responses from which nothing can be learned."""
        for name, target in zip(self.names, targets, strict=True):
            if np.ptp(target.y) == 0:
                raise ValueError(
                    f"{name} is constant ({target.y[0]:g}): there is nothing to learn."
                )

    def with_totals(self, target: Target) -> Self:
        """The same, with what predictions need to know of the training samples' y."""
        return self

    # Modelling and predicting

    def family(self, wanted: str | Family | None, scores_by_class: bool = False) -> Family:
        """The family that the user asked for, or the default for terms of this shape."""
        if wanted is None:
            return self.families[0]
        known = {family.name: family for family in self.families}
        if isinstance(wanted, self.family_base):
            return wanted
        if isinstance(wanted, str) and wanted in known:
            return known[wanted]
        raise ValueError(
            f"The family {wanted!r} does not suit {self.noun}. {hint(str(wanted), known)} Your own "
            f"must be an instance of a subclass of {self.family_base.__name__}."
        )

    def mean(self, predictive: Predictive) -> Array:
        """The point prediction: samples, or samples × classes."""
        return predictive.linear().mean(axis=0)

    def describe(self, predictive: Predictive, prob: float, **options: Any) -> pd.DataFrame:
        """The columns of `predict_summary`."""
        raise NotImplementedError

    def observed(self, target: Target) -> dict[str, Any]:
        """The response as columns for a table."""
        return {"observed": target.y}

    # Scoring held-out samples

    def held_out(self, predictive: Predictive, target: Target, prob: float) -> dict[str, Any]:
        """The columns that `measure` and `calibration` need, besides the log density."""
        raise NotImplementedError

    def measure(self, rows: pd.DataFrame, ranks: bool) -> dict[str, Estimate]:
        """The metrics of one repeat. A model that `ranks` nobody is at chance by definition."""
        raise NotImplementedError

    def calibration(self, rows: pd.DataFrame, prob: float) -> Bins:
        raise NotImplementedError

    def confusion(self, rows: pd.DataFrame) -> pd.DataFrame | None:
        """Counts of samples, observed × predicted, where that has a meaning."""
        return None

    def class_errors(self, rows: pd.DataFrame) -> dict[Any, Estimate]:
        """Each class's error rate, if there are classes."""
        return {}

    def base_rate_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The held-out rows of the model without genes, as they should be scored."""
        return rows

    # Wording

    def introduction(self, target: Target | None) -> str:
        """What the response is. There is no target in a model saved without its samples."""
        raise NotImplementedError

    def legend(self, prob: float) -> list[str]:
        """What a reader must know to read the metrics."""
        return []

    def performance(self, ours: pd.Series, base: pd.Series, n_samples: float) -> str:
        """A sentence on the model's metrics beside the base rate's."""
        raise NotImplementedError

    def score(self, ours: pd.Series) -> str:
        """The one figure that heads the report."""
        raise NotImplementedError

    def contrasts(self, response: int = 0) -> list[str]:
        """What each of a gene's effects compares."""
        raise NotImplementedError

    def contrast_weights(self, n_outputs: int) -> Array:
        """Outputs × contrasts: what turns a gene's slope in each η into one for each contrast."""
        return np.eye(n_outputs)

    def effect_meaning(self, response: int, unit: str) -> str:
        """Completes "The effect is …", for genes measured in `unit`."""
        raise NotImplementedError

    def gene_link(self, response: int) -> str:
        """Completes "Genes that …"."""
        raise NotImplementedError

    def axis_title(self, response: int) -> str:
        """What to call `Target.y` in a plot."""
        return self.names[response]

    def marks(self, target: Target) -> tuple[Array, list[Any]] | None:
        """Codes and their names, to mark the samples by in a plot; None to colour them by y."""
        return None


def finite_numbers(column: pd.Series) -> Array:
    values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(dtype=float)
    if (bad := ~np.isfinite(values)).any():
        remedy = advice("use BayesDRClassifier", "use --kind classes")
        raise ValueError(
            f"{column.name} must hold finite numbers, but sample {listed(column.index[bad][:1])} "
            f"has {listed(column[bad][:1])}. For class labels, {remedy}."
        )
    return values
