"""From the columns named on the command line to a study: response, covariates and groups."""

from dataclasses import replace
from typing import Any

import click
import pandas as pd

from bayesdr._util.spelling import listed
from bayesdr._util.text import joined
from bayesdr.cli.console import say
from bayesdr.cli.reading import Files
from bayesdr.responses import Kind, kind_of
from bayesdr.study.study import Aligned, align


def check_roles(given: dict[str, Any]) -> None:
    """Refuse options that contradict each other, before any file is read."""
    survival = given["time"] is not None
    for wrong, message in [
        (survival != (given["event"] is not None), "--time and --event go together."),
        (survival and given["response"], "Give --response, or --time and --event, but not both."),
        (survival and given["kind"], "--kind is for --response; survival needs none."),
        (not survival and not given["response"], "Give --response, or --time and --event."),
        (
            len(given["response"]) > 1 and given["kind"] == "classes",
            "Several responses must all be continuous. Fit each set of classes on its own.",
        ),
    ]:
        if wrong:
            raise click.UsageError(message)


def read_study(files: Files, given: dict[str, Any]) -> tuple[Aligned, Kind]:
    """The samples that have a response, and what kind it is."""

    def columns(*options: str) -> list[str]:
        named = [(name, option) for option in options for name in _names(files, given[option])]
        return list(dict.fromkeys(files.column(name, f"--{option}") for name, option in named))

    sheet, responses = files.sheet, columns("response", "time", "event")
    covariates, groups = columns("covariate", "numeric", "categorical"), columns("groups")
    if twice := [name for name in covariates + groups if name in responses]:
        raise ValueError(f"{listed(twice)} is the response, so it cannot have a second role.")
    if twice := [name for name in columns("numeric") if name in columns("categorical")]:
        raise ValueError(f"{listed(twice)} cannot be both --numeric and --categorical.")
    if given["time"] and len(responses) != 2:
        raise ValueError("--time and --event must name two columns, one each.")
    if len(groups) > 1:
        raise ValueError(f"--groups names one column, not {listed(groups)}.")
    labelled = sheet[responses].notna().all(axis=1)
    if not labelled.any():
        raise ValueError(f"No matched sample has a value for {listed(responses)}.")
    if not labelled.all():
        say(f"Without a response ({(~labelled).sum():,}): {listed(sheet.index[~labelled], 10)}.")
    sheet = sheet[labelled].apply(_whole)
    values = sheet[responses[0]].astype(str)
    if absent := set(given["leave_out"]).difference(values):
        raise ValueError(
            f"--leave-out {listed(absent)} is not among {listed(values.unique(), 20)}."
        )
    if (dropped := values.isin(given["leave_out"])).all():
        raise ValueError("--leave-out leaves no samples.")
    sheet = sheet[~dropped]
    y, kind = _response(sheet[responses], given)

    table = sheet[covariates].copy()
    for name in columns("numeric"):
        table[name] = _quantity(table[name])
    for name in columns("categorical"):
        table[name] = table[name].astype("category")
    group = sheet[groups[0]] if groups else None
    data = align(files.X.loc[sheet.index], y, table, group, kind)
    left_out = files.X.index.difference(sheet.index, sort=False).tolist()
    return replace(data, left_out=left_out), kind


def _names(files: Files, values: str | tuple[str, ...] | None) -> list[str]:
    """The columns that an option names; "age,sex" is two, unless one column is called that."""
    values = (values,) if isinstance(values, str) else values or ()
    return [
        name for text in values for name in ([text] if text in files.sheet else text.split(","))
    ]


def _whole(column: pd.Series) -> pd.Series:
    """Whole numbers as integers, now that the gaps which made them floats may be gone."""
    is_whole = column.dtype.kind == "f" and ((column % 1 == 0) & (column.abs() < 2**53)).all()
    return column.astype(int) if is_whole else column


def _quantity(column: pd.Series) -> pd.Series:
    values = pd.to_numeric(column, errors="coerce").astype(float)
    if (text := column[values.isna() & column.notna()]).size:
        raise ValueError(
            f"Column {column.name!r} must hold numbers, but sample {listed(text.index[:1])} has "
            f"{listed(text[:1])}."
        )
    return values


def _response(y: pd.DataFrame, given: dict[str, Any]) -> tuple[pd.DataFrame, Kind]:
    kind: Kind = "survival" if given["time"] else given["kind"]
    kind = kind or ("continuous" if y.shape[1] > 1 else kind_of(y))
    first, name = y.iloc[:, 0], joined(y.columns)
    if given["positive"] is not None and kind != "classes":
        raise ValueError(f"--positive needs two classes, but {name} is {kind}.")
    if kind == "survival":
        say(f"The response is survival: the time is {y.columns[0]}, the event {y.columns[1]}.")
        return y.set_axis(["time", "event"], axis=1), kind
    inferred = given["kind"] is None and y.shape[1] == 1 and first.dtype.kind in "iuf"
    if kind == "continuous":
        y = y.apply(_quantity)
        hint = " If its values are labels, add --kind classes." * inferred
        subject = f"responses {name} are" if y.shape[1] > 1 else f"response {name} is"
        say(f"The {subject} taken as continuous.{hint}")
        return y, kind
    sizes = first.value_counts().sort_index()
    hint = " If it is a quantity, add --kind continuous." * (inferred and len(sizes) > 2)
    classes = joined(f"{level} ({size})" for level, size in sizes.items())
    say(f"The response {name} is taken as classes: {classes}.{hint}")
    return (y.astype(str) if first.dtype.kind == "f" else y), kind


def configured(estimator: Any, given: dict[str, Any]) -> Any:
    """The estimator with whichever of its arguments the command line sets."""
    chosen = {name: given[name] for name in ("positive", "counts", "draws")}
    chosen |= {"random_state": given["seed"], "n_jobs": given["jobs"]}
    return estimator.set_params(**{name: x for name, x in chosen.items() if x is not None})
