"""What the commands that apply a saved model take from their options and the sample sheet."""

from typing import Any

import click
import pandas as pd

from bayesdr._util.spelling import listed
from bayesdr.cli.console import say
from bayesdr.cli.matrices import read_inputs
from bayesdr.cli.reading import Files
from bayesdr.cli.study_response import as_quantity, read_survival, without_classes
from bayesdr.estimators.base import BayesDR
from bayesdr.study.covariates import as_texts


def read_new(model: BayesDR, given: dict[str, Any], labelled: bool = False) -> Files:
    """The new samples, with their sheet if it is named, or if labels or covariates need one."""
    if needed := [covariate.name for covariate in model.encoding_.covariates]:
        say(f"The model takes {listed(needed, 20)} from the sample sheet.")
    return read_inputs(given, with_sheet=labelled or bool(needed))


def covariates_of(model: BayesDR, files: Files, further: Any = ()) -> pd.DataFrame | None:
    """The model's covariates under its own names for them, and any further columns."""
    own = [covariate.name for covariate in model.encoding_.covariates]
    columns = {name: files.column(name, "the model") for name in own}
    for name in (name for text in further for name in text.split(",")):
        if (column := files.column(name, "--covariate")) not in columns.values():
            columns[column] = column
    return files.sheet[list(columns.values())].set_axis(list(columns), axis=1) if columns else None


def labels_of(model: BayesDR, files: Files, given: dict[str, Any]) -> pd.DataFrame:
    """The response in the columns that the options name, or else in those of the training sheet."""
    response, before = model.encoding_.response, model.sheet_options_
    if model.kind == "survival":
        if given["response"]:
            raise click.UsageError("The model is for survival: give --time and --event.")
        time = files.column(given["time"] or before.get("time", "time"), "--time")
        event = given["event"] or before.get("event", "event")
        name, _, value = (event, "", "") if event in files.sheet else event.partition("=")
        return read_survival(files.sheet, time, files.column(name, "--event"), value or None)
    names = given["response"] or response.names
    if given["time"] or given["event"] or len(names) != len(response.names):
        raise click.UsageError(f"Give one --response for each of {listed(response.names, 20)}.")
    columns = [files.column(name, "--response") for name in names]
    if not len(response.levels):
        return files.sheet[columns].apply(as_quantity).set_axis(response.names, axis=1)
    texts = as_texts(files.sheet[columns[0]])
    dropped = {*given["leave_out"], *set(before.get("leave_out", [])).intersection(texts)}
    column = without_classes(files.sheet, columns[0], tuple(dropped))[columns[0]]
    # The sheet and the model may spell a class as 1 and 1.0, or in another letter case.
    known = dict(
        zip(as_texts(pd.Series(response.levels)).str.casefold(), response.levels, strict=True)
    )
    found = as_texts(column).str.casefold().map(known).astype(object)
    return found.where(found.notna(), column.astype(object)).to_frame(response.names[0])


def times_of(model: BayesDR, given: dict[str, Any]) -> list[float]:
    times = [_number(time, "--times") for text in given["times"] for time in text.split(",")]
    if times and not hasattr(model, "predict_survival"):
        raise ValueError("--times needs a survival model.")
    return times


def class_options(model: BayesDR, given: dict[str, Any]) -> dict[str, Any]:
    """--prevalence and --threshold, if they were given."""
    options = {
        "prevalence": _prevalence(given.get("prevalence", ())),
        "threshold": given.get("threshold"),
    }
    options = {name: value for name, value in options.items() if value is not None}
    for name in options.keys() - model.encoding_.response.options:
        raise ValueError(f"--{name} needs a model of classes, not of {model.kind}.")
    return options


def _prevalence(values: tuple[str, ...]) -> float | dict[str, float] | None:
    if len(values) == 1 and "=" not in values[0]:
        return _number(values[0], "--prevalence")
    pairs = [value.rpartition("=") for value in values]
    return {name: _number(share, "--prevalence") for name, _, share in pairs} or None


def _number(text: str, option: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a number.", param_hint=option) from None
