"""What every kind of response offers to the other layers, which never ask which kind it is."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import advice, hint, listed, option
from bayesdr.glm import Family
from bayesdr.glm.predictive import Predictive
from bayesdr.responses.scoring import Scores
from bayesdr.samples.target import Target

#: What an estimator takes. Two classes, more classes and ordered classes are all "classes".
type Kind = Literal["classes", "continuous", "survival"]


@dataclass(frozen=True, eq=False)
class Response:
    """What was learned about y, and all that depends on its kind.

    Attributes
    ----------
    names : the response's name, or one name for each of several continuous responses.
    levels : class labels in the order of their codes; empty unless y holds classes.
    totals : for each response, the training samples' `sums`; None if they are not known.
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
    #: What is measured on held-out samples, the metrics that say most, and the one for ranking.
    scores_type: ClassVar[type[Scores]]
    headline: ClassVar[tuple[str, ...]]
    discrimination: ClassVar[str]
    #: The report's figures, by their names in `report.figures`.
    figures: ClassVar[tuple[str, ...]]
    #: The arguments of `describe` that a user may set.
    options: ClassVar[tuple[str, ...]] = ()

    names: list[str]
    levels: Array = field(default_factory=lambda: np.empty(0))
    totals: Array | None = field(default=None, kw_only=True)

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

    def hidden_size(self, target: Target) -> float:
        """The size of γ that the study could miss, if intervals are for the truth; else 0."""
        return 0.0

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

    def with_totals(self, *targets: Target) -> Self:
        """The same, with what must be known of the training samples' y once they are gone."""
        sums = [each for target in targets if (each := self.sums(target)) is not None]
        return replace(self, totals=np.sum(sums, axis=1) if sums else None)

    def with_scores(self, scores: Array) -> Self:
        """The same, with what must be known of the training samples' out-of-fold η."""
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

    def scoring_options(self, target: Target, **given: Any) -> dict[str, Any]:
        """The user's choices for `held_out`, checked, with defaults that suit these samples."""
        for name, value in given.items():
            if value is not None:
                raise ValueError(f"{option(name)} does not apply to {self.noun}.")
        return {}

    def fixed_in_training(self) -> dict[str, Any]:
        """Further options for scoring a new cohort, from `with_scores`."""
        return {}

    def doubts(self, y: pd.DataFrame, target: Target) -> list[str]:
        """What seems wrong with the y of a new cohort, which is scored as it is."""
        wild = [sample for samples in self.mended(y)[1].values() for sample in samples]
        said = "lies far from all the others, and weighs heavily on the metrics"
        return [f"The response of sample {listed(wild)} {said}."] if wild else []

    def held_out(
        self, predictive: Predictive, target: Target, prob: float, options: dict[str, Any]
    ) -> dict[str, Any]:
        """The columns that `scores_type` needs, besides the log density."""
        raise NotImplementedError

    def scores(self, rows: pd.DataFrame, options: dict[str, Any]) -> Scores:
        return self.scores_type(rows, self.levels, options)

    def ranked_by(self, predictive: Predictive) -> Array | None:
        """Draws × samples × columns of whatever metrics rank the samples by, if any do."""
        return None

    def with_level(self, rows: pd.DataFrame, level: Array) -> pd.DataFrame:
        """Held-out rows, given the mean of `ranked_by` over their own model's training samples."""
        return rows

    def sums(self, target: Target) -> Array | None:
        """Samples × numbers whose totals give the base rate; None if no formula does."""
        return None

    def base_rate(self, totals: Array, target: Target, prob: float) -> pd.DataFrame:
        """The held-out rows of the model that knows only y. Each sample has its row of totals."""
        raise NotImplementedError

    def base_rate_calls(self, rows: pd.DataFrame, cohorts: Array) -> pd.DataFrame:
        """The pooled rows of that model in a cross-validation, as they should be scored."""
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
