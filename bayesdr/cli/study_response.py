"""The response that the command line names, as a table of its kind."""

from typing import Any

import pandas as pd

from bayesdr._util.spelling import listed
from bayesdr._util.text import joined
from bayesdr.cli.console import say
from bayesdr.responses import Kind, kind_of, response_table
from bayesdr.study.covariates import as_texts


def without_classes(sheet: pd.DataFrame, response: str, classes: tuple[str, ...]) -> pd.DataFrame:
    values = as_texts(sheet[response])
    if absent := set(classes).difference(values.dropna()):
        known = values[sheet[response].notna()].unique()
        raise ValueError(f"--leave-out {listed(absent)} is not among {listed(known, 20)}.")
    kept = sheet[~values.isin(classes)]
    if classes and kept[response].isna().all():
        raise ValueError("--leave-out leaves no samples.")
    return kept


def read_survival(
    sheet: pd.DataFrame, time: str, event: str, event_value: str | None
) -> pd.DataFrame:
    y, meaning = sheet[[time, event]], event
    if event_value is not None:
        known = y[event].notna()
        texts = as_texts(y[event])
        happened = texts.str.casefold() == event_value.strip().casefold()
        if not happened.any():
            raise ValueError(
                f"No sample has {event_value!r} in column {event!r}, which has "
                f"{listed(texts[known].unique(), 20)}."
            )
        y = pd.DataFrame({time: y[time], "event": happened.astype(float).where(known)})
        meaning = f"{event} = {event_value}"
    y = response_table(y, "survival")
    say(f"The response is survival: the time is {time}, the event {meaning}.")
    return y


def read_response(y: pd.DataFrame, given: dict[str, Any]) -> tuple[pd.DataFrame, Kind]:
    first, name = y.iloc[:, 0], joined(y.columns)
    if given.get("levels") is not None or given["kind"] == "ordinal":
        ordered = _ordered(first, given.get("levels"))
        sizes = ordered.value_counts(sort=False)
        order = " < ".join(f"{level} ({size})" for level, size in sizes.items())
        say(f"The response {name} is taken as ordered classes: {order}.")
        return ordered.to_frame(), "classes"
    kind = given["kind"] or ("continuous" if y.shape[1] > 1 else kind_of(y))
    is_guess = given["kind"] is None and y.shape[1] == 1 and first.dtype.kind in "iuf"
    if kind == "continuous":
        hint = " If its values are labels, add --kind classes." if is_guess else ""
        subject = f"responses {name} are" if y.shape[1] > 1 else f"response {name} is"
        y = y.apply(as_quantity)
        say(f"The {subject} taken as continuous.{hint}")
        return y, kind
    sizes = first.value_counts().sort_index()
    hint = ""
    if is_guess and len(sizes) > 2:
        hint = " If it is a quantity, add --kind continuous; if they are grades, --kind ordinal."
    classes = joined(f"{level} ({size})" for level, size in sizes.items())
    say(f"The response {name} is taken as classes: {classes}.{hint}")
    if first.dtype.kind == "f":
        return y.astype(str).where(y.notna()), kind
    # As plain values, whole numbers are integers again once the gaps have been left out.
    return y.astype(object).where(y.notna()), kind


def _ordered(column: pd.Series, levels: str | None) -> pd.Series:
    """Classes in the order of --levels, or else in that of their numbers."""
    texts = as_texts(column).where(column.notna())
    if levels is not None:
        order = [level.strip() for level in levels.split(",")]
    elif column.dtype.kind in "iuf":
        order = as_texts(column.dropna().drop_duplicates().sort_values()).tolist()
    else:
        raise ValueError(
            f"Give the order of the classes {listed(texts.dropna().unique(), 20)} with --levels, "
            "lowest first and with commas between them."
        )
    if len(set(order)) < len(order):
        raise ValueError(f"--levels names a class twice: {listed(order, 20)}.")
    if unknown := sorted(set(texts.dropna()).difference(order)):
        raise ValueError(
            f"--levels lacks the class {listed(unknown)} of {column.name!r}. Add it in its place, "
            "or drop its samples with --leave-out."
        )
    seen = [level for level in order if (texts == level).any()]
    return texts.astype(pd.CategoricalDtype(seen, ordered=True))


def as_whole(column: pd.Series) -> pd.Series:
    """Whole numbers as integers, although gaps made them floats."""
    known = column.dropna()
    if column.dtype.kind != "f" or not ((known % 1 == 0) & (known.abs() < 2**53)).all():
        return column
    return column.astype(int if len(known) == len(column) else "Int64")


def as_quantity(column: pd.Series) -> pd.Series:
    values = pd.to_numeric(column, errors="coerce").astype(float)
    if (text := column[values.isna() & column.notna()]).size:
        raise ValueError(
            f"Column {column.name!r} must hold numbers, but sample {listed(text.index[:1])} has "
            f"{listed(text[:1])}."
        )
    return values
