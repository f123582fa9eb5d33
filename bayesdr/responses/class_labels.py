"""Which classes a column of labels holds, and which of two is the event."""

import re
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.limits import MOST_CLASSES
from bayesdr._util.spelling import advice, listed, refuse_lookalikes

#: A class is not the event by default if its name has one of these words, or is one of those after.
REFERENCE_NAME = re.compile(
    r".*\b(controls?|ctrl|ctl|ctr|normal|healthy|benign|unaffected|uninfected|untreated|placebo"
    r"|vehicle|sham|mock|baseline|wild ?type|wt|adjacent)\b.*"
    r"|neg|negative|no|none|absent|false|alive|living|con|hc|dmso|ref|reference|rest|others?"
)


def has_order(y: pd.DataFrame) -> bool:
    return isinstance(dtype := y.dtypes.iloc[0], pd.CategoricalDtype) and bool(dtype.ordered)


def class_labels(y: pd.DataFrame) -> Array:
    """The labels that occur, in their own order if they have one, and else sorted."""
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
    if has_order(y):
        levels = levels[np.argsort(y.iloc[:, 0].cat.categories.get_indexer(levels))]
    numeric = levels.dtype.kind in "iuf" and not has_order(y)
    whole = numeric and np.all(np.isfinite(levels) & (levels == levels.round()))
    if numeric and (not whole or len(levels) > max(len(y) / 2, 10)):
        remedy = advice(
            "Use BayesDRRegressor, or give class labels as text", "Use --kind continuous"
        )
        raise ValueError(
            f"Unknown label type: y looks continuous, with {len(levels)} different values in "
            f"{len(y)} samples. {remedy}."
        )
    if len(levels) > MOST_CLASSES:
        raise ValueError(f"y has {len(levels)} classes, past the limit of {MOST_CLASSES}.")
    return levels


def is_reference(label: Any, other: Any) -> bool:
    """Whether a class is named like a control, or as the other's negation, as "non-tumour" is."""
    words, others = (
        " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", str(name))).lower()
        for name in (label, other)
    )
    negated = others and re.fullmatch(rf"(no|non|not|un) ?{others}", words)
    return bool(negated or REFERENCE_NAME.fullmatch(words))
