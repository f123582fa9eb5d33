"""The kinds of response. Each owns all that depends on its kind: encoding, families and metrics.

A kind is a `Response`, in the file of its name; long families and `Scores` are in files beside it.
To add a kind, write its file and list it in `RESPONSES`. To add a family of your own, subclass
`ClassFamily` or `ContinuousFamily`, and pass an instance as an estimator's `family`.
"""

from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr.glm import Family
from bayesdr.responses.base import Kind, Response
from bayesdr.responses.binary import Binary, Logit, Probit
from bayesdr.responses.classes import ClassFamily
from bayesdr.responses.continuous import Continuous
from bayesdr.responses.continuous_families import ContinuousFamily, Normal, NormalVarying, StudentT
from bayesdr.responses.multiclass import Multiclass, Softmax
from bayesdr.responses.ordinal import Cumulative, Ordinal
from bayesdr.responses.survival import Survival
from bayesdr.responses.survival_family import ProportionalHazards
from bayesdr.samples.target import Target

__all__ = [
    "FAMILIES",
    "RESPONSES",
    "ClassFamily",
    "ContinuousFamily",
    "Cumulative",
    "Kind",
    "Logit",
    "Normal",
    "NormalVarying",
    "Probit",
    "ProportionalHazards",
    "Response",
    "Softmax",
    "StudentT",
    "as_target",
    "kind_of",
    "learn_response",
    "response_table",
]

#: Within a kind, y goes to the first that suits it.
RESPONSES: tuple[type[Response], ...] = (Binary, Ordinal, Multiclass, Continuous, Survival)
FAMILIES: dict[str, Family] = {
    family.name: family for response in RESPONSES for family in response.families
}
MOST_INTEGER_CLASSES = 20


def kind_of(y: pd.DataFrame) -> Kind:
    """Guess the kind of a response, where no estimator says which it is.

    One column holds classes if it is not numeric, has two values, or is of an integer type with
    at most 20 values that occur twice each on average.
    """
    if y.shape[1] > 1:
        named = {"time", "event"} <= {str(name).strip().lower() for name in y.columns}
        flagged = y.shape[1] == 2 and pd.api.types.is_bool_dtype(y.iloc[:, 0])
        return "survival" if named or flagged else "continuous"
    column = y.iloc[:, 0].dropna().infer_objects()
    count = column.nunique()
    few = column.dtype.kind in "iu" and count <= min(MOST_INTEGER_CLASSES, len(column) / 2)
    return "classes" if column.dtype.kind not in "iuf" or count == 2 or few else "continuous"


def response_type(y: pd.DataFrame, kind: Kind | None) -> type[Response]:
    kind = kind or kind_of(y)
    return next(each for each in RESPONSES if each.kind == kind and each.suits(y))


def response_table(y: pd.DataFrame, kind: Kind | None) -> pd.DataFrame:
    """The user's table in its kind's standard columns, before unlabelled samples are left out."""
    return response_type(y, kind).table(y)


def learn_response(y: pd.DataFrame, kind: Kind | None, positive: Any = None) -> Response:
    """What the training samples' y is. `positive` names the event among two classes."""
    return response_type(y, kind).learn(y, positive)


def as_target(
    y: Any,
    kind: Kind | None = None,
    *,
    event: Any = None,
    covariates: Any = None,
    groups: Any = None,
    cohorts: Any = None,
) -> Target:
    """A target from array-likes. Classes are coded in their own order, or else in sorted order."""
    n = len(y)
    table = pd.DataFrame({"y": getattr(y, "array", y)})
    if event is not None:
        table = table.set_axis(["time"], axis=1).assign(event=np.asarray(event, dtype=bool))
    elif (kind := kind or kind_of(table)) == "classes" and not Ordinal.suits(table):
        table["y"] = np.unique(np.asarray(y), return_inverse=True)[1]
    chosen = response_type(table, kind)
    if chosen.kind == "classes":
        levels = table["y"].drop_duplicates().sort_values().to_numpy()
        response = (chosen if len(levels) > 1 else Multiclass)(["y"], levels)
    else:
        response = chosen.learn(table)
    numbers = np.empty((n, 0)) if covariates is None else np.column_stack([covariates])
    own = np.arange(n) if groups is None else _codes(groups)
    sites = np.zeros(n, dtype=int) if cohorts is None else _codes(cohorts)
    return response.targets(table, numbers.astype(float), own, sites)[0]


def _codes(labels: Any) -> Array:
    return np.unique(np.asarray(labels), return_inverse=True)[1]
