"""`bayesdr predict`."""

import warnings
from pathlib import Path
from typing import Any

import click
import pandas as pd

from bayesdr._util.spelling import listed
from bayesdr._util.text import counted, fixed, joined, plain
from bayesdr.cli.console import print_json, say
from bayesdr.cli.files import check_ending, check_writable, in_new_folder, model_file
from bayesdr.cli.new_samples import class_options, covariates_of, read_new, times_of
from bayesdr.cohorts import has_shifted
from bayesdr.preparation.inputs import DataWarning
from bayesdr.report.tables import ENDINGS, as_text, export_table
from bayesdr.saving.file import load


def predict(model: Path, out: Path | None, prob: float, **given: Any) -> None:
    if out is not None:
        check_ending(out, ENDINGS, "--out")
        check_writable([out], given["overwrite"])
    fitted = load(model_file(model))
    options, times = class_options(fitted, given), times_of(fitted, given)
    if given["fill_missing_genes"]:
        fitted.set_params(missing_genes="fill")
    files = read_new(fitted, given)
    covariates = covariates_of(fitted, files)
    if isinstance(options.get("prevalence"), float) and fitted.positive_ is not None:
        say(f"The prevalence is that of the positive class, {plain(fitted.positive_)}.")

    adaptation = []
    if given["adapt"] or (given["adapt"] is None and has_shifted(fitted, files.X)):
        prevalence = options.pop("prevalence", None)
        fitted = fitted.adapt(files.X, covariates=covariates, prevalence=prevalence)
        adaptation = fitted.adaptation_
        say("The model was adapted to these samples, without labels; --no-adapt turns this off.")
        for line in adaptation:
            say(line)
    elif fitted.missing_genes == "fill":
        _name_filled_genes(fitted, files.X)

    table = fitted.predict_summary(files.X, prob, covariates, **options)
    if times:
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            curves = fitted.predict_survival(files.X, times, prob, covariates)
        for k, time in enumerate(times):
            for part, suffix in {"survival": "", "lower": "_lower", "upper": "_upper"}.items():
                table[f"survival[{time:g}]{suffix}"] = curves[part].to_numpy()[:, k]
    _comment(table, len(files.X))
    if (responses := fitted.encoding_.response.names)[0] in files.sheet and len(responses) == 1:
        table["observed"] = files.sheet[responses[0]]

    if out is not None:
        say(f"Wrote {export_table(table, in_new_folder(out))}.")
    if given["as_json"]:
        facts = {"kind": fitted.kind, "prob": prob, "adaptation": adaptation}
        print_json(facts | {"predictions": table, "file": out})
    elif out is None:
        shares = table.filter(regex=r"^(p\[|survival\[|probability$|distance)").columns.tolist()
        shares += ["lower", "upper"] if "probability" in table else []
        texts = {name: table[name].map(fixed, decimals=3) for name in shares}
        click.echo("\n".join(as_text(table.assign(**texts))))


def _name_filled_genes(fitted: Any, X: pd.DataFrame) -> None:
    preparation = fitted.encoding_.preparation
    absent = preparation.genes[preparation.apply(fitted.encoding_.matrix(X)).absent]
    if absent.size:
        say(f"Filled {counted(len(absent), 'missing gene')} with training means: {listed(absent)}.")


def _comment(table: pd.DataFrame, n_samples: int) -> None:
    """Say what a reader of the table might overlook."""
    message = f"Predicted {counted(n_samples, 'sample')}"
    if "uncertain" in table:
        calls = table["prediction"].value_counts().sort_index()
        message += f": {joined(f'{count} as {level}' for level, count in calls.items() if count)}"
        message += f"; {table['uncertain'].sum()} uncertain"
    say(f"{message}.")
    if (unusual := table.index[table["unusual"]].get_level_values(-1).unique()).size:
        say(
            f"Warning: the predictions for {counted(len(unusual), 'sample')} unlike the training "
            f"data may be moved toward the base rate: {listed(unusual, 10)}. For another platform "
            "or site, make a model with bayesdr adapt."
        )
