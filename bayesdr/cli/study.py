"""From the columns named on the command line to a study: response, covariates and groups."""

from dataclasses import replace
from typing import Any

import click
import pandas as pd

from bayesdr._util.spelling import listed
from bayesdr._util.text import counted, joined
from bayesdr.cli.reading import Files
from bayesdr.cli.study_response import (
    as_quantity,
    as_whole,
    read_response,
    read_survival,
    without_classes,
)
from bayesdr.preparation import as_matrix, chosen_scale
from bayesdr.responses import Kind
from bayesdr.study.checks import noting
from bayesdr.study.reading import Finding, about_samples
from bayesdr.study.study import Aligned, align


def check_roles(given: dict[str, Any]) -> None:
    """Refuse options that contradict each other, before any file is read."""
    survival, several = given["time"] is not None, len(given["response"]) > 1
    has_levels = given.get("levels") is not None
    for wrong, message in [
        (survival != (given["event"] is not None), "--time and --event go together."),
        (survival and given["response"], "Give --response, or --time and --event, but not both."),
        (survival and given["kind"], "--kind is for --response; survival needs none."),
        (not survival and not given["response"], "Give --response, or --time and --event."),
        (
            several and given["kind"] in ("classes", "ordinal"),
            "Several responses must all be continuous. Fit each set of classes on its own.",
        ),
        (
            has_levels and (survival or several or given["kind"] == "continuous"),
            "--levels orders the classes of one --response.",
        ),
    ]:
        if wrong:
            raise click.UsageError(message)


def read_study(files: Files, given: dict[str, Any]) -> tuple[Aligned, Kind]:
    """The study as it is read, and the kind of its response."""
    event, event_value = _event(files, given["event"])
    given = given | {"event": event}
    responses = _columns(files, given, "response", "time", "event")
    covariates = _columns(files, given, "covariate", "numeric", "categorical")
    groups, cohorts = (_one_column(files, given, option) for option in ("groups", "cohorts"))
    if twice := [name for name in [*covariates, groups, cohorts] if name in responses]:
        raise ValueError(f"{listed(twice)} is the response, so it cannot have a second role.")
    if given["time"] and len(responses) != 2:
        raise ValueError("--time and --event must name two columns, one each.")

    sheet = without_classes(files.sheet, responses[0], given["leave_out"])
    if not sheet[responses].notna().all(axis=1).any():
        raise ValueError(f"No matched sample has a value for {listed(responses)}.")
    kind: Kind = "survival"
    if given["time"]:
        y = read_survival(sheet, responses[0], responses[1], event_value)
    else:
        y, kind = read_response(sheet[responses].apply(as_whole), given)
    if given["positive"] is not None and kind != "classes":
        raise ValueError(f"--positive needs two classes, but {joined(responses)} is {kind}.")

    matrix = replace(as_matrix(files.X.loc[sheet.index]), obs=sheet.drop(columns=responses))
    data = align(
        matrix,
        y,
        _covariates(sheet[covariates], files, given),
        None if groups is None else sheet[groups],
        kind,
        cohorts=None if cohorts is None else sheet[cohorts],
        scale=chosen_scale(given.get("scale") or "auto", _counts(given)),
        patients=None if files.patients is None else files.patients[sheet.index],
    )
    return _with_absent(data, files, sheet), kind


def _counts(given: dict[str, Any]) -> bool | str:
    return "auto" if given["counts"] is None else given["counts"]


def _columns(files: Files, given: dict[str, Any], *options: str) -> list[str]:
    """The sheet's columns that some options name, each once."""
    named = [(name, option) for option in options for name in _names(files, given.get(option))]
    return list(dict.fromkeys(files.column(name, f"--{option}") for name, option in named))


def _one_column(files: Files, given: dict[str, Any], option: str) -> str | None:
    names = _columns(files, given, option)
    if len(names) > 1:
        raise ValueError(f"--{option} names one column, not {listed(names)}.")
    return names[0] if names else None


def _names(files: Files, values: str | tuple[str, ...] | None) -> list[str]:
    """The columns that an option names; "age,sex" is two, unless one column is called that."""
    values = (values,) if isinstance(values, str) else values or ()
    return [
        name for text in values for name in ([text] if text in files.sheet else text.split(","))
    ]


def _event(files: Files, text: str | None) -> tuple[str | None, str | None]:
    """The column and the value of --event COLUMN=VALUE."""
    if text is None or text in files.sheet or "=" not in text:
        return text, None
    column, _, value = text.partition("=")
    return column, value


def _covariates(table: pd.DataFrame, files: Files, given: dict[str, Any]) -> pd.DataFrame:
    """The covariates, with dtypes that say what --numeric and --categorical ask."""
    numeric, categorical = (_columns(files, given, option) for option in ("numeric", "categorical"))
    if twice := [name for name in numeric if name in categorical]:
        raise ValueError(f"{listed(twice)} cannot be both --numeric and --categorical.")
    table = table.apply(as_whole).copy()
    for name in numeric:
        table[name] = as_quantity(table[name]).astype("Float64")
    for name in categorical:
        table[name] = table[name].astype("category")
    return table


def _with_absent(data: Aligned, files: Files, sheet: pd.DataFrame) -> Aligned:
    """Add to the reading how the ids were matched, and the samples that it never saw."""
    findings = [Finding("ids", "", note) for note in files.notes]
    unwanted = files.sheet.index.difference(sheet.index, sort=False).tolist()
    for which, names in ("the sheet lacks", files.only_in_matrix), ("--leave-out drops", unwanted):
        if names:
            sentence = f"Left out {counted(len(names), 'sample')} that {which}"
            findings.append(replace(about_samples("samples", sentence, names), is_warning=False))
    left_out = [*files.only_in_matrix, *unwanted, *data.left_out]
    return noting(replace(data, left_out=left_out, rows=None), *findings)


def configured(estimator: Any, given: dict[str, Any]) -> Any:
    """The estimator with whichever of its arguments the command line sets."""
    chosen = {name: given.get(name) for name in ("positive", "counts", "scale", "draws")}
    chosen |= {"random_state": given["seed"], "n_jobs": given["jobs"]}
    return estimator.set_params(**{name: x for name, x in chosen.items() if x is not None})
