"""`bayesdr predict`."""

import warnings
from pathlib import Path
from typing import Any

import click
import pandas as pd

from bayesdr._util.spelling import listed
from bayesdr._util.text import counted, fixed, joined
from bayesdr.cli.console import print_json, say
from bayesdr.cli.files import check_ending, check_writable, model_file, placed
from bayesdr.cli.reading import Files, read_files
from bayesdr.preparation.inputs import DataWarning
from bayesdr.report.tables import ENDINGS, as_text, export_table
from bayesdr.saving.file import load


def predict(model: Path, out: Path | None, prob: float, **given: Any) -> None:
    if out is not None:
        check_ending(out, ENDINGS, "--out")
        check_writable([out], given["overwrite"])
    options = {"prevalence": _prevalence(given["prevalence"]), "threshold": given["threshold"]}
    options = {name: value for name, value in options.items() if value is not None}
    times = [_number(time, "--times") for text in given["times"] for time in text.split(",")]
    fitted: Any = load(model_file(model))
    if options and fitted.kind != "classes":
        raise ValueError(f"--{next(iter(options))} needs a model of classes, not of {fitted.kind}.")
    if times and fitted.kind != "survival":
        raise ValueError("--times needs a survival model.")
    if given["fill_missing_genes"]:
        fitted.set_params(missing_genes="fill")

    names = [covariate.name for covariate in fitted.encoding_.covariates]
    files = _new_samples(given, names)
    covariates = None
    if names:
        covariates = files.sheet[[files.column(name, "the model") for name in names]]
        covariates = covariates.set_axis(names, axis=1)
    table = fitted.predict_summary(files.X, prob, covariates, **options)
    if times:
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            curves = fitted.predict_survival(files.X, times, prob, covariates)
        for k, time in enumerate(times):
            for part, suffix in {"survival": "", "lower": "_lower", "upper": "_upper"}.items():
                table[f"survival[{time:g}]{suffix}"] = curves[part].to_numpy()[:, k]
    _comment(table, fitted, files)
    if (responses := fitted.encoding_.response.names)[0] in files.sheet and len(responses) == 1:
        table["observed"] = files.sheet[responses[0]]

    if out is not None:
        say(f"Wrote {export_table(table, placed(out))}.")
    if given["as_json"]:
        print_json({"kind": fitted.kind, "prob": prob, "predictions": table, "file": out})
    elif out is None:
        shares = table.filter(regex=r"^(p\[|survival\[|probability$|distance)").columns.tolist()
        shares += ["lower", "upper"] * (fitted.kind == "classes")
        texts = {name: table[name].map(fixed, decimals=3) for name in shares}
        click.echo("\n".join(as_text(table.assign(**texts))))


def _new_samples(given: dict[str, Any], covariates: list[str]) -> Files:
    try:
        return read_files(given, with_sheet=bool(covariates))
    except ValueError as error:
        if str(error).endswith("with --samples."):
            raise ValueError(f"The model needs {listed(covariates)}, and {error}") from error
        raise


def _comment(table: pd.DataFrame, fitted: Any, files: Files) -> None:
    """Say what a reader of the table might overlook."""
    genes = fitted.encoding_.preparation.genes.astype(str)
    if fitted.missing_genes == "fill" and (absent := genes.difference(files.X.columns)).size:
        say(f"Filled {counted(len(absent), 'missing gene')} with training means: {listed(absent)}.")
    message = f"Predicted {counted(len(files.X), 'sample')}"
    if fitted.kind == "classes":
        calls = table["prediction"].value_counts().sort_index()
        message += f": {joined(f'{count} as {level}' for level, count in calls.items())}"
        message += f"; {table['uncertain'].sum()} uncertain"
    say(f"{message}.")
    if (unusual := table.index[table["unusual"]].get_level_values(-1).unique()).size:
        say(
            f"Warning: the predictions for {counted(len(unusual), 'sample')} unlike the training "
            f"data (another platform or scale, or outliers) cannot be trusted: "
            f"{listed(unusual, 10)}."
        )


def _number(text: str, option: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a number.", param_hint=option) from None


def _prevalence(values: tuple[str, ...]) -> float | dict[str, float] | None:
    if len(values) == 1 and "=" not in values[0]:
        return _number(values[0], "--prevalence")
    pairs = [value.rpartition("=") for value in values]
    return {name: _number(share, "--prevalence") for name, _, share in pairs} or None
