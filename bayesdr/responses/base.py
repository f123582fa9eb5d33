"""The user's response as numbers: class labels, values, or survival times."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.limits import MOST_CLASSES
from bayesdr._util.spelling import listed, refuse_lookalikes
from bayesdr.samples.target import Kind, Target

EVENT_WORDS = {
    **dict.fromkeys(["1", "1.0", "true", "yes", "dead", "deceased", "died", "event"], True),
    **dict.fromkeys(["0", "0.0", "false", "no", "alive", "living", "censored"], False),
}


@dataclass(frozen=True, eq=False)
class Response:
    """What was learned about y.

    Attributes
    ----------
    names : the response's name, or one name for each of several continuous responses.
    levels : class labels in the order of their codes; of two, the last is the event.
    shares : each class's share of the training samples.
    longest : the longest survival time in training.
    """

    kind: Kind
    names: list[str]
    levels: Array
    shares: Array = field(default_factory=lambda: np.empty(0))
    longest: float = 0.0

    @classmethod
    def learn(cls, y: pd.DataFrame, kind: Kind | None, positive: Any = None) -> "Response":
        kind = kind or kind_of(y)
        names = [str(name) for name in y.columns]
        if kind == "classes":
            return cls(kind, names, _levels(y, positive))
        if len(set(names)) < len(names):
            raise ValueError(f"The responses need different names, not {listed(names)}.")
        return cls(kind, ["survival"] if kind == "survival" else names, np.empty(0))

    def targets(self, y: pd.DataFrame, covariates: Array, groups: Array) -> list[Target]:
        """One target for each response."""
        if self.kind == "survival":
            time, event = survival_columns(y)
            return [Target(self.kind, time, covariates, groups, event)]
        if y.shape[1] != len(self.names):
            raise ValueError(f"y must have {len(self.names)} column(s), not {y.shape[1]}.")
        if self.kind == "classes":
            codes = pd.Index(self.levels).get_indexer(y.iloc[:, 0])
            if (codes < 0).any():
                unknown = y.iloc[:, 0][codes < 0].unique()
                raise ValueError(f"The model was not trained on class {listed(unknown)}.")
            return [Target(self.kind, codes, covariates, groups, n_classes=len(self.levels))]
        y = y.rename(columns=str)
        y = y[self.names] if set(y.columns) == set(self.names) else y
        return [Target(self.kind, _numbers(y[name]), covariates, groups) for name in y.columns]

    def check(self, targets: list[Target]) -> None:
        """Refuse training responses from which nothing can be learned."""
        for name, target in zip(self.names, targets, strict=True):
            if self.kind == "classes":
                units = np.unique(np.column_stack([target.y, target.groups]), axis=0)[:, 0]
                if (lone := self.levels[np.bincount(units) < 2]).size:
                    raise ValueError(
                        f"Class {listed(lone)} has only 1 sample, or only copies or replicates of "
                        "one. Each class needs at least two: leave it out or merge it."
                    )
            elif target.event is not None and target.event.sum() < 2:
                raise ValueError("Survival needs at least 2 events; the other times are censored.")
            elif np.ptp(target.y) == 0:
                raise ValueError(
                    f"{name} is constant ({target.y[0]:g}): there is nothing to learn."
                )

    def with_totals(self, target: Target) -> "Response":
        if self.kind == "classes":
            return replace(
                self, shares=np.bincount(target.y, target.weights) / target.weights.sum()
            )
        return replace(self, longest=float(target.y.max())) if self.kind == "survival" else self

    def contrasts(self, response: int = 0) -> list[str]:
        """What each of a gene's effects compares."""
        if self.kind == "survival":
            return ["per excess event"]
        if self.kind == "continuous":
            return [f"per unit of {self.names[response]}"]
        if len(self.levels) == 2:
            return [f"{self.levels[1]} vs {self.levels[0]}"]
        return [f"{level} vs rest" for level in self.levels]


def kind_of(y: pd.DataFrame) -> Kind:
    """Guess the kind of a response, where no estimator says which it is."""
    if y.shape[1] == 1:
        return Target.of(y.iloc[:, 0].to_numpy()).kind
    named = {"time", "event"} <= {str(name).strip().lower() for name in y.columns}
    flagged = y.shape[1] == 2 and pd.api.types.is_bool_dtype(y.iloc[:, 0])
    return "survival" if named or flagged else "continuous"


def survival_table(y: pd.DataFrame) -> pd.DataFrame:
    """The columns time and event, found by name or, of two, by which one holds only 0 and 1."""
    names = [str(name).strip().lower() for name in y.columns]
    if "time" in names and "event" in names:
        order = [names.index("time"), names.index("event")]
    elif y.shape[1] == 2:
        order = [1, 0] if y.iloc[:, 0].nunique() <= 2 < y.iloc[:, 1].nunique() else [0, 1]
    else:
        raise ValueError(
            "A survival response needs the columns 'time' and 'event', or a structured array as "
            f"scikit-survival makes; got {listed(y.columns)}."
        )
    return y.iloc[:, order].set_axis(["time", "event"], axis=1)


def survival_columns(y: pd.DataFrame) -> tuple[Array, Array]:
    y = survival_table(y)
    time = _numbers(y["time"])
    if (time < 0).any():
        raise ValueError(f"The survival time is negative for sample {listed(y.index[time < 0])}.")
    # cBioPortal writes "1:DECEASED".
    words = y["event"].astype(str).str.split(":").str[0].str.strip().str.lower()
    if (unknown := y["event"][~words.isin(EVENT_WORDS)]).size:
        raise ValueError(
            "event must be 1 (or True) for an event and 0 for a censored time, "
            f"not {listed(unknown.unique())}."
        )
    return time, words.map(EVENT_WORDS).to_numpy(dtype=bool)


def _numbers(column: pd.Series) -> Array:
    values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(dtype=float)
    if (bad := ~np.isfinite(values)).any():
        raise ValueError(
            f"{column.name} must hold finite numbers, but sample {listed(column.index[bad][:1])} "
            f"has {listed(column[bad][:1])}. For class labels, use BayesDRClassifier."
        )
    return values


def _levels(y: pd.DataFrame, positive: Any) -> Array:
    if y.shape[1] != 1:
        raise ValueError(f"y must be one column of class labels, not {y.shape[1]} columns.")
    labels = pd.Series(y.iloc[:, 0].to_numpy()).infer_objects()
    if pd.api.types.infer_dtype(labels).startswith("mixed"):
        raise ValueError(
            f"Unknown label type: y mixes text and numbers ({listed(labels.unique())})."
        )
    levels = np.unique(labels.to_numpy())
    refuse_lookalikes(levels, "The response")
    if len(levels) == 1:
        raise ValueError(f"y is constant: it has only one class, {listed(levels)}.")
    fractional = levels.dtype.kind == "f" and not np.all(
        np.isfinite(levels) & (levels == levels.round())
    )
    if fractional or (levels.dtype.kind in "iuf" and len(levels) > max(len(y) / 2, 10)):
        raise ValueError(
            f"Unknown label type: y looks continuous, with {len(levels)} different values in "
            f"{len(y)} samples. Use BayesDRRegressor, or give class labels as text."
        )
    if len(levels) > MOST_CLASSES:
        raise ValueError(f"y has {len(levels)} classes, past the limit of {MOST_CLASSES}.")
    if positive is None:
        return levels
    named = [level == positive or str(level) == str(positive) for level in levels]
    if not any(named):
        raise ValueError(f"positive={positive!r} is not one of the classes {listed(levels, 20)}.")
    if len(levels) > 2:
        raise ValueError(f"positive names the event among two classes, but y has {len(levels)}.")
    return levels[::-1] if named[0] else levels
