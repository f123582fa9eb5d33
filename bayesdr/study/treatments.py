"""Whether a covariate is a quantity, a set of levels such as batches, or must be taken as both."""

import re

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import advice, listed, option, refuse_lookalikes
from bayesdr.study.association import association, indicators
from bayesdr.study.covariates import as_numbers, as_texts, is_numbered, is_wild
from bayesdr.study.reading import Finding, Treatment

MOST_INTEGER_LEVELS = 12
#: A smooth curve may bend at every so many distinct values.
VALUES_PER_KNOT = 5

_BATCH = re.compile(
    r"\b(batch|plate|run|lane|flow ?cell|chip|slide|site|cent(er|re)|hospital|lab|study|cohort)"
    r"( (id|no|nr|num|number|code))?$"
)
_QUANTITY = re.compile(r"\b(age|years?|months?|weeks?|days?|hours?|dose|bmi|weight|height)\b")


def is_named_like_batch(name: object) -> bool:
    return bool(_BATCH.search(_words(name)))


def _words(name: object) -> str:
    """A name as words in lower case: SeqBatch_ID is "seq batch id"."""
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(name))).lower()


def treatment_of(
    column: pd.Series, genes: Array, y: Array, groups: Array
) -> tuple[Treatment, list[Finding]]:
    """Decide on the whole study, from a sketch of its `genes` and the response's columns `y`.

    Numbers are levels if they are few or are named like a batch. Other numbers get a slope, which
    is right for a batch too unless the genes or y jump from one number to the next. If they do,
    the numbers get levels as well, which is right for a quantity too.
    """
    name, known = str(column.name), column.dropna()
    if known.empty:
        raise ValueError(f"Covariate {name!r} has no values.")
    if not is_numbered(known):
        _check_levels(as_texts(known), len(column))
        return "levels", []
    values = as_numbers(column)
    if isinstance(column.dtype, pd.Float64Dtype):
        return "slope", []
    n_values = known.nunique()
    remedy = advice(
        "If it is a quantity, give it the dtype 'Float64'.",
        "If it is a quantity, name it with --numeric.",
    )
    if _looks_like_levels(column, values):
        text = f"The {n_values} numbers of covariate {name!r} were taken as levels. {remedy}"
        return "levels", [Finding("covariates", text)]
    usable = ~np.isnan(values) & ~is_wild(values)
    # The samples of one patient share a value and much else, so one stands for them all.
    repeats = pd.DataFrame({"group": groups, "value": values}).duplicated().to_numpy()
    rows = np.flatnonzero(usable & ~repeats)
    for what, evidence in ("the genes differ", genes), ("the response differs", y):
        if _jumps(evidence[rows], values[rows]):
            text = (
                f"Covariate {name!r} has a slope and also a level for each of its numbers, since "
                f"{what} between them as between batches. {remedy}"
            )
            return "both", [Finding("covariates", text)]
    return "slope", []


def _check_levels(texts: pd.Series, n_samples: int) -> None:
    levels, name = sorted(texts.unique()), str(texts.name)
    refuse_lookalikes(levels, f"Covariate {name!r}")
    if len(levels) > max(n_samples / 2, 2):
        raise ValueError(
            f"Covariate {name!r} has {len(levels)} levels in {n_samples} samples "
            f"({listed(levels, 3)}). If it is a quantity, remove its text values; "
            f"if it names subjects, give it as {option('groups')}."
        )


def _looks_like_levels(column: pd.Series, values: Array) -> bool:
    known = values[~np.isnan(values)]
    n_values = len(np.unique(known))
    if n_values <= 2 or np.any(known % 1) or _QUANTITY.search(_words(column.name)):
        return False
    if is_named_like_batch(column.name):
        return n_values <= len(values) / 2
    # One gap turns a column of integers into floats.
    was_integer = not pd.api.types.is_float_dtype(column) or len(known) < len(values)
    return was_integer and n_values <= min(MOST_INTEGER_LEVELS, len(values) / 4)


def _jumps(evidence: Array, values: Array) -> bool:
    """The test of lack of fit: do levels explain more than a broken line through the values?"""
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) < 3 or len(values) - len(distinct) < 3:
        return False
    n_knots = max(len(distinct) // VALUES_PER_KNOT + 1, 2)
    knots = distinct[np.linspace(0, len(distinct) - 1, min(n_knots, 20)).astype(int)]
    line = np.column_stack([np.interp(values, knots, peak) for peak in np.eye(len(knots))])
    # A number that occurs once cannot show a batch; and the commonest hundreds are evidence enough.
    sizes = np.bincount(codes)
    commonest = np.argsort(-sizes, kind="stable")[:300]
    rows = np.isin(codes, commonest[sizes[commonest] > 1])
    found = association(evidence[rows], indicators(codes[rows]), line[rows])
    return found is not None and found.is_clear()
