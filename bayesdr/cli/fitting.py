"""`bayesdr fit`, `demo` and `report`: from a model to its files."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import click
import pandas as pd

from bayesdr._util.writing import replacing_set
from bayesdr.cli import files
from bayesdr.cli.console import print_json, say
from bayesdr.cli.matrices import read_inputs, settled
from bayesdr.cli.reading import read_gene_notes
from bayesdr.cli.second_process import Start
from bayesdr.cli.study import check_roles, configured, read_study
from bayesdr.data import datasets
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.kinds import ESTIMATORS
from bayesdr.evaluation import CrossValidation, Spec
from bayesdr.genes import read_gene_sets
from bayesdr.report import description
from bayesdr.report.findings import Findings
from bayesdr.report.page import cross_validation, cross_validation_of
from bayesdr.report.responses import describing_columns
from bayesdr.report.tables import export_table
from bayesdr.saving.file import load

DEMO_FOLDER = "bayesdr-demo"
DEMO = {"folds": 10, "prob": 0.9, "fdr": 0.1, "signature": False, "prediction_only": False}
JSON_GENES = 20
#: Up to this size the second process is done cross-validating in time to help with the figures.
MOST_SHARED_CELLS = 1_500_000


@dataclass
class Analysis:
    """A fitted model, and what the options add to it."""

    model: BayesDR
    given: dict[str, Any]
    annotation: pd.DataFrame | None = None
    sets: dict[str, list[str]] | None = None
    #: Waits for the cross-validation, if one was started.
    result: Callable[[], CrossValidation] | None = None
    signature: Any = None
    set_scores: pd.DataFrame | None = None
    #: Where some of the report's figures are drawn.
    draw: Start = partial

    @property
    def shown(self) -> dict[str, Any]:
        """The options of the summary and the report, with what is worth printing beside a gene."""
        table = self.annotation
        columns = [] if table is None else describing_columns(table)
        described = table[columns] if table is not None and columns else None
        return {"prob": self.given["prob"], "fdr": self.given["fdr"], "annotation": described}

    def run(self, start: Start) -> None:
        model, given = self.model, self.given
        say("Cross-validating.")
        if self.result is None:
            self.result = cache(start(cross_validation(model, given["folds"], given["prob"])))
        if model.training_data().matrix.values.size <= MOST_SHARED_CELLS:
            self.draw = start
        if self.sets and model.uses_genes:
            self.set_scores = model.set_scores(
                self.sets, self.annotation, given["prob"], given["fdr"]
            )
            say(self.set_scores.attrs["matched"])
        if given["signature"] and model.uses_genes:
            say("Looking for the smallest panel of genes.")
            self.signature = model.signature(cv=given["folds"])

    def write_report(self, path: Path) -> None:
        say("Drawing the report.")
        parts = {"validation": self.result, "signature": self.signature, "sets": self.set_scores}
        self.model.report(path, **parts, **self.shown, start=self.draw)

    def findings(self) -> list[Findings]:
        return Findings.each(self.model, self.result and self.result(), **self.shown)


def demo(start: Start, out: Path | None, overwrite: bool, as_json: bool) -> None:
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
    model = _fitted(ESTIMATORS["classes"](), X, y)
    _finish(
        start, Analysis(model, DEMO | {"as_json": as_json}, datasets.leukemia_annotation()), out, {}
    )
    say("For your own data, see bayesdr fit --help.")


def fit(start: Start, out: Path, **given: Any) -> None:
    given = settled(given)
    check_roles(given)
    if len(given["models"]) > 1:
        raise click.UsageError("fit takes one --model. To choose among several, use compare.")
    files.check_writable([out / name for name in files.RESULTS], given["overwrite"])
    spec = Spec.read(given["models"][0]) if given["models"] else None
    sets, inputs = _gene_sets(given), read_inputs(given, with_sheet=True)
    data, kind = read_study(inputs, given)
    if given["annotation"]:
        annotation: Any = read_gene_notes(
            given["annotation"], inputs.X.columns.get_level_values(-1)
        )
    else:
        annotation = inputs.annotation() if inputs.paths and not given["model_only"] else None
    estimator = ESTIMATORS[kind]() if spec is None else spec.estimator(kind)
    estimator, result = configured(estimator, given), None
    if not given["model_only"]:
        folds = given["folds"], given["prob"], estimator.n_jobs
        result = cache(start(cross_validation_of(estimator, data, *folds)))
    model = _fitted(estimator, data, None)
    model.sheet_options_ = {key: given[key] for key in ("time", "event", "leave_out") if given[key]}
    _finish(
        start, Analysis(model, given, annotation, sets, result), out, {"samples": inputs.matching()}
    )


def report(start: Start, model: Path, out: Path | None, **given: Any) -> None:
    source = files.model_file(model)
    out = out or source.with_name(files.REPORT)
    files.check_ending(out, (".html", ".htm"), "--out")
    files.check_writable([out], given["overwrite"])
    analysis = Analysis(
        load(source).set_params(n_jobs=given["jobs"]), given, sets=_gene_sets(given)
    )
    analysis.model.training_data()
    if given["annotation"]:
        genes = analysis.model.encoding_.preparation.names
        analysis.annotation = read_gene_notes(given["annotation"], genes)
    analysis.run(start)
    analysis.write_report(files.in_new_folder(out))
    say(f"Wrote {out}.")
    if given["as_json"]:
        print_json(_document(analysis) | {"files": {"report": out}})


def _gene_sets(given: dict[str, Any]) -> dict[str, list[str]]:
    return {name: x for path in given["gene_sets"] for name, x in read_gene_sets(path).items()}


def _fitted(model: BayesDR, X: Any, y: Any) -> BayesDR:
    say("Fitting the model (the first of its kind on a machine must be compiled).")
    return model.fit(X, y)


def _finish(start: Start, analysis: Analysis, out: Path, document: dict[str, Any]) -> None:
    """Write the results as one set, and print them."""
    model, given = analysis.model, analysis.given
    for line in description.study(model):
        say(line)
    if not given.get("model_only"):
        analysis.run(start)
    with replacing_set(out, files.RESULTS) as draft:
        _write(analysis, draft)
        names = [name for name in files.RESULTS if (draft / name).exists()]
    if given["as_json"]:
        written = {Path(name).stem: out / name for name in names}
        print_json(_document(analysis) | document | {"files": written})
    elif analysis.result is not None:
        click.echo(f"\n{model.summary(validation=analysis.result(), **analysis.shown)}\n")
    for note in [] if analysis.result is None else analysis.result().notes:
        say(f"Warning: {note}")
    say(f"Wrote {', '.join(names)} in {out}.")
    if files.REPORT in names:
        say(f"Open {out / files.REPORT} in a browser.")


def _write(analysis: Analysis, folder: Path) -> None:
    model, given, panel = analysis.model, analysis.given, analysis.signature
    if model.uses_genes:
        say("Testing for signal, and scoring the genes.")
    model.save(folder / files.MODEL, samples=not given["prediction_only"])
    if analysis.result is None:
        return
    if model.uses_genes:
        options: dict[str, Any] = {"annotation": analysis.annotation, "order": "effect"}
        export_table(
            model.gene_scores(given["prob"], given["fdr"], **options), folder / files.GENES
        )
    if analysis.set_scores is not None:
        export_table(analysis.set_scores, folder / files.SETS)
    if panel is not None and panel.size:
        panel.model.sheet_options_ = model.sheet_options_
        panel.model.save(folder / files.PANEL, samples=not given["prediction_only"])
        export_table(panel.model.equation().table, folder / files.EQUATION)
    analysis.write_report(folder / files.REPORT)
    export_table(analysis.result().predictions.drop(columns="repeat"), folder / files.PREDICTIONS)


def _document(analysis: Analysis) -> dict[str, Any]:
    """The findings for --json."""
    model, result, responses = analysis.model, analysis.result and analysis.result(), {}
    for found in analysis.findings():
        responses[found.response] = {
            "signal": found.has_signal,
            "pvalue": found.pvalue,
            "metrics": None if result is None else found.metrics.to_dict("index"),
            "top_genes": found.used_genes(JSON_GENES) if found.has_signal else [],
            "differing_genes": found.differing_genes(JSON_GENES) if found.shows_genes else [],
            "diagnostics": found.fit.posterior.diagnostics(),
        }
    return {
        "kind": model.kind,
        "classes": model.encoding_.response.levels,
        "positive": getattr(model, "positive_", None),
        "n_samples": len(model.training_data().y),
        "n_genes": len(model.encoding_.preparation.genes),
        "left_out": model.training_data().left_out,
        "notes": description.study(model),
        "validation": None if result is None else result.method,
        "responses": responses,
        "problems": model.problems(),
    }
