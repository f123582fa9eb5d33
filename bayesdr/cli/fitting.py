"""`bayesdr fit`, `demo` and `report`: from a model to its files."""

import itertools
from pathlib import Path
from typing import Any

import click
import pandas as pd

from bayesdr.cli import files
from bayesdr.cli.console import print_json, respelt, say
from bayesdr.cli.reading import read_files, read_gene_notes
from bayesdr.cli.study import check_roles, configured, read_study
from bayesdr.data import datasets
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.classifier import BayesDRClassifier
from bayesdr.evaluation import CrossValidation, Spec
from bayesdr.evaluation.specs import ESTIMATORS
from bayesdr.report import description
from bayesdr.report.findings import Findings
from bayesdr.report.page import validate
from bayesdr.report.responses import describing_columns
from bayesdr.report.tables import export_table
from bayesdr.saving.file import load

DEMO_FOLDER = "bayesdr-demo"
JSON_GENES = 20


def demo(out: Path | None, overwrite: bool, as_json: bool) -> None:
    if out is None:
        numbered = (Path(f"{DEMO_FOLDER}-{number}") for number in itertools.count(2))
        folders = itertools.chain([Path(DEMO_FOLDER)], numbered)
        out = next(folder for folder in folders if overwrite or files.is_free(folder))
    files.check_writable([out / name for name in files.RESULTS], overwrite)
    X, y = datasets.load_leukemia()
    say(
        f"Golub et al. (1999) measured {X.shape[1]:,} genes in the bone marrow of {len(X)} "
        "leukemia patients."
    )
    say("Can the genes tell acute lymphoblastic (ALL) from acute myeloid (AML) leukemia?")
    model = _fitted(BayesDRClassifier(), X, y)
    settings = {"folds": 10, "prob": 0.9, "fdr": 0.1, "as_json": as_json}
    written = {"model": _saved(model, out, samples=True)}
    _finish(model, out, datasets.leukemia_annotation(), settings, {"files": written})
    say("For your own data, see bayesdr fit --help.")


def fit(out: Path, **given: Any) -> None:
    check_roles(given)
    if len(given["models"]) > 1:
        raise click.UsageError("fit takes one --model. To choose among several, use compare.")
    wanted = [files.MODEL] if given["model_only"] else files.RESULTS
    files.check_writable([out / name for name in wanted], given["overwrite"])
    spec = Spec.read(given["models"][0]) if given["models"] else None
    inputs = read_files(given, with_sheet=True)
    data, kind = read_study(inputs, given)
    if given["annotation"]:
        annotation: Any = read_gene_notes(given["annotation"], inputs.X.columns)
    else:
        annotation = None if given["model_only"] else inputs.annotation()
    estimator = ESTIMATORS[kind]() if spec is None else spec.estimator(kind)
    model = _fitted(configured(estimator, given), data, None)
    written = {"model": _saved(model, out, samples=not given["prediction_only"])}
    document = {"samples": inputs.matching(), "files": written}
    if given["model_only"]:
        for line in description.study(model):
            say(line)
        say(f"Wrote {written['model']}.")
        if given["as_json"]:
            print_json(_document(model, None, None, given) | document)
    else:
        _finish(model, out, annotation, given, document)
    for path in {out / name for name in files.RESULTS}.difference(written.values()):
        if path.exists():
            say(f"Warning: {path} is from an earlier run, and does not describe this model.")


def report(model: Path, out: Path | None, **given: Any) -> None:
    source = files.model_file(model)
    out = out or source.with_name(files.REPORT)
    files.check_ending(out, (".html", ".htm"), "--out")
    files.check_writable([out], given["overwrite"])
    fitted = load(source).set_params(n_jobs=given["jobs"])
    fitted.training_data()
    annotation = None
    if given["annotation"]:
        annotation = read_gene_notes(given["annotation"], fitted.encoding_.preparation.genes)
    result = _validated(fitted, given)
    _report(fitted, out, result, annotation, given)
    say(f"Wrote {out}.")
    if given["as_json"]:
        print_json(_document(fitted, result, annotation, given) | {"files": {"report": out}})


def _fitted(model: BayesDR, X: Any, y: Any) -> BayesDR:
    say("Fitting the model (the first of its kind on a machine must be compiled).")
    return model.fit(X, y)


def _saved(model: BayesDR, out: Path, samples: bool) -> Path:
    if model.uses_genes:
        say("Testing for signal, and scoring the genes.")
    model.save(files.placed(out / files.MODEL), samples)
    return out / files.MODEL


def _validated(model: BayesDR, given: dict[str, Any]) -> CrossValidation:
    say("Cross-validating.")
    return validate(model, given["folds"], given["prob"])


def _shown(annotation: pd.DataFrame | None) -> pd.DataFrame | None:
    """The part of an annotation that is worth printing beside a gene's name."""
    columns = [] if annotation is None else describing_columns(annotation)
    return annotation[columns] if annotation is not None and columns else None


def _report(
    model: BayesDR, path: Path, result: CrossValidation, annotation: Any, given: dict[str, Any]
) -> None:
    signature = None
    if given.get("signature") and model.uses_genes:
        say("Looking for the smallest panel of genes.")
        signature = model.signature(cv=given["folds"])
    say("Drawing the report.")
    options = {"prob": given["prob"], "fdr": given["fdr"], "annotation": _shown(annotation)}
    model.report(files.placed(path), validation=result, signature=signature, **options)


def _finish(
    model: BayesDR, out: Path, annotation: Any, given: dict[str, Any], document: dict[str, Any]
) -> None:
    """Write the tables and the report beside the model, and print the results."""
    written, prob, fdr = document["files"], given["prob"], given["fdr"]
    if model.uses_genes:
        genes = model.gene_scores(prob, fdr, annotation=annotation)
        written["genes"] = export_table(genes, out / files.GENES)
    result = _validated(model, given)
    predictions = result.predictions.drop(columns="repeat")
    written["predictions"] = export_table(predictions, out / files.PREDICTIONS)
    written["report"] = out / files.REPORT
    _report(model, written["report"], result, annotation, given)
    if given["as_json"]:
        print_json(_document(model, result, annotation, given) | document)
    else:
        summary = model.summary(
            validation=result, prob=prob, fdr=fdr, annotation=_shown(annotation)
        )
        click.echo(f"\n{respelt(summary)}\n")
    for note in result.notes:
        say(f"Warning: {note}")
    for found in Findings.of(model, result, prob, fdr, None):
        if model.uses_genes and not found.has_signal:
            say(f"Warning: with no signal for {found.response}, {files.GENES} may rank only noise.")
    say(f"Wrote {', '.join(path.name for path in written.values())} in {out}.")
    say(f"Open {written['report']} in a browser.")


def _document(
    model: BayesDR, result: CrossValidation | None, annotation: Any, given: dict[str, Any]
) -> dict[str, Any]:
    """The findings for --json."""
    encoding, levels = model.encoding_, model.encoding_.response.levels
    responses = {}
    for found in Findings.of(model, result, given["prob"], given["fdr"], _shown(annotation)):
        responses[found.response] = {
            "signal": found.has_signal,
            "pvalue": found.pvalue,
            "metrics": None if result is None else found.metrics.to_dict("index"),
            "top_genes": found.top_genes(JSON_GENES) if found.has_signal else [],
            "diagnostics": found.fit.posterior.diagnostics(),
        }
    return {
        "kind": model.kind,
        "classes": levels,
        "positive": levels[1] if len(levels) == 2 else None,
        "n_samples": len(model.training_data().y),
        "n_genes": len(encoding.preparation.genes),
        "left_out": model.training_data().left_out,
        "notes": [respelt(line) for line in description.study(model)],
        "validation": None if result is None else result.method,
        "responses": responses,
        "problems": model.problems(),
    }
