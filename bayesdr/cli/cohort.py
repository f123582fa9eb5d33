"""`bayesdr adapt`, `validate` and `equation`: a saved model taken elsewhere."""

from pathlib import Path
from typing import Any

import click

from bayesdr import validation
from bayesdr._util.writing import replacing_set
from bayesdr.cli.console import print_json, say
from bayesdr.cli.files import (
    REPORT,
    check_ending,
    check_writable,
    in_new_folder,
    model_file,
)
from bayesdr.cli.matrices import settled
from bayesdr.cli.new_samples import class_options, covariates_of, labels_of, read_new, times_of
from bayesdr.evaluation.result import TABLES
from bayesdr.report.tables import ENDINGS, export_table
from bayesdr.saving.file import load

#: All that `bayesdr validate` may write.
VALIDATION = REPORT, *(f"{name}.csv" for name in TABLES)


def adapt(model: Path, out: Path, **given: Any) -> None:
    given = settled(given)
    check_ending(out, [".nc"], "--out")
    check_writable([out], given["overwrite"])
    fitted, labelled = load(model_file(model)), any(given[k] for k in ("response", "time", "event"))
    options = class_options(fitted, given) | {"scale": given["scale"] or "auto"}
    files = read_new(fitted, given, labelled)
    y = labels_of(fitted, files, given) if labelled else None
    local = fitted.adapt(files.X, y, covariates=covariates_of(fitted, files), **options)
    local.sheet_options_ = fitted.sheet_options_
    local.save(in_new_folder(out), samples=not given["prediction_only"])
    if given["as_json"]:
        print_json({"kind": local.kind, "adaptation": local.adaptation_, "file": out})
    else:
        click.echo("\n".join(local.adaptation_))
    say(f"Wrote {out}.")


def validate(model: Path, out: Path, prob: float, **given: Any) -> None:
    if model_file(model).resolve().parent == out.resolve():
        raise ValueError("--out is the model's own folder, whose results would be lost.")
    check_writable([out / name for name in VALIDATION], given["overwrite"])
    fitted = load(model_file(model))
    options: dict[str, Any] = class_options(fitted, given) | {
        "times": times_of(fitted, given) or None
    }
    files = read_new(fitted, given, labelled=True)
    y = labels_of(fitted, files, given)
    result = validation.validate(
        fitted,
        files.X.loc[y.index],
        y,
        covariates_of(fitted, files, given["covariate"]),
        groups=given["groups"] and files.sheet[files.column(given["groups"], "--groups")],
        adapt="auto" if given["adapt"] is None else given["adapt"],
        prob=prob,
        **options,
    )
    with replacing_set(out, VALIDATION) as draft:
        tables = result.tables()
        names = [export_table(tables[stem], draft / f"{stem}.csv").name for stem in tables]
        names.append(result.report(draft / REPORT).name)
    if given["as_json"]:
        facts = {"kind": fitted.kind, "adapted": result.adapted, "notes": result.notes}
        paths = {Path(name).stem: out / name for name in names}
        print_json(facts | {"metrics": result.metrics, "samples": files.matching(), "files": paths})
    else:
        click.echo(f"\n{result}\n")
    say(f"Wrote {', '.join(names)} in {out}.")
    say(f"Open {out / REPORT} in a browser.")


def equation(model: Path, out: Path | None, cohort: str | None, **given: Any) -> None:
    if out is not None:
        check_ending(out, ENDINGS, "--out")
        check_writable([out], given["overwrite"])
    found = load(model_file(model)).equation(cohort=cohort)
    if given["as_json"]:
        print_json({"equation": found.table, "file": out})
    else:
        click.echo(found)
    if out is not None:
        say(f"Wrote {export_table(found.table, in_new_folder(out))}.")
