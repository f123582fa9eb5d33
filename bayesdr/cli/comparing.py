"""`bayesdr compare`."""

from pathlib import Path
from typing import Any

import click
import pandas as pd

from bayesdr import evaluation
from bayesdr._util.text import counted, fixed, plain
from bayesdr._util.writing import replacing
from bayesdr.cli.console import print_json, say
from bayesdr.cli.files import check_ending, check_writable, in_new_folder
from bayesdr.cli.matrices import read_inputs, settled
from bayesdr.cli.study import check_roles, configured, read_study
from bayesdr.evaluation.candidates import unsuited
from bayesdr.report.tables import ENDINGS, as_text, export_table
from bayesdr.responses import learn_response

PICTURES = (".png", ".svg", ".pdf")


def compare(out: Path | None, plot: Path | None, **given: Any) -> None:
    given = settled(given)
    check_roles(given)
    for path, endings, option in (out, ENDINGS, "--out"), (plot, PICTURES, "--plot"):
        if path is not None:
            check_ending(path, endings, option)
            check_writable([path], given["overwrite"])
    sources = list(dict.fromkeys(given["models"] or evaluation.spec_names()))
    specs = [evaluation.Spec.read(source) for source in sources]
    inputs = read_inputs(given, with_sheet=True)
    data, kind = read_study(inputs, given)

    response, models, left_out = learn_response(data.y, kind, given["positive"]), {}, {}
    stems = [spec.name for spec in specs]
    for source, spec in zip(sources, specs, strict=True):
        name = spec.name if stems.count(spec.name) == 1 else source
        if reason := unsuited(spec, response):
            left_out[name] = reason
        else:
            models[name] = configured(spec.estimator(kind), given).set_params(n_jobs=None)
    for name, reason in left_out.items() if given["models"] else ():
        say(f"Left out: {name!r} {reason}")
    if not models:
        raise ValueError("None of the models suits this response.")
    say(f"Cross-validating {counted(len(models), 'model')}: {', '.join(models)}.")
    settings = {"kind": kind, "n_jobs": given["jobs"], "random_state": given["seed"] or 0}
    result = evaluation.compare(models, data, data.y, given["folds"], **settings)
    headline = list(next(iter(result.results.values())).headline)
    table = pd.DataFrame(result)[["elpd", "se", "elpd_diff", "dse", "weight", *headline]]

    if given["as_json"]:
        facts = {"left_out": left_out, "pvalue": result.pvalue, "notes": result.notes}
        paths = {"samples": inputs.matching(), "files": {"table": out, "plot": plot}}
        print_json({"kind": kind, "models": table} | facts | paths)
    else:
        key = (
            "elpd is the held-out log density: higher is better. An elpd_diff within about two "
            "dse of zero is a tie with the best."
        )
        texts = (
            table.iloc[:, :4].map(fixed, decimals=1).join(table.iloc[:, 4:].map(fixed, decimals=3))
        )
        shown = as_text(texts)
        click.echo("\n".join(["", *shown, "", key, *map(plain, result.notes)]))
    if out is not None:
        say(f"Wrote {export_table(table, in_new_folder(out))}.")
    if plot is not None:
        from bayesdr.report import plots

        with replacing(in_new_folder(plot)) as partial:
            plots.comparison(result).savefig(partial, format=plot.suffix[1:].lower(), dpi=200)
        say(f"Wrote {plot}.")
