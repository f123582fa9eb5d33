"""The command line. A command imports its work only when it runs, so that --help is instant."""

from typing import Any

import click

from bayesdr import __version__
from bayesdr.cli import options as o
from bayesdr.cli import reading_options
from bayesdr.cli.console import Command, imported


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="bayesdr")
def main() -> None:
    """Bayesian prediction and gene ranking for studies with many genes and few samples.

    Start with `bayesdr demo`. Each command has its own --help.
    """


@main.command(cls=Command)
@o.option(
    "--out",
    type=o.FOLDER,
    help="The folder for the results.  [default: bayesdr-demo, numbered if that is taken]",
)
@o.output
def demo(**given: Any) -> None:
    """Analyse the bundled leukemia study, and write its report."""
    _analyse("demo", given)


@main.command(cls=Command)
@o.study_matrices
@o.study
@o.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME|FILE",
    section=o.MODEL,
    help="A ready model's name, such as probit or dlda, or a TOML model file.",
)
@o.settings
@o.results_folder
@o.option("--model-only", is_flag=True, help="Write only the model: no cross-validation or report.")
@o.prediction_only
@o.reporting
@o.output
@reading_options.reading
def fit(**given: Any) -> None:
    """Fit a model; write it, with the gene table, cross-validated predictions and report.

    MATRIX holds the expression values. Several files with the same genes are joined. Several omics
    are NAME=MATRIX each.

    \b
      bayesdr fit matrix.tsv --samples clinical.csv --response status --out results/
      bayesdr fit mrna=a.tsv protein=b.tsv --samples clinical.csv --response status --out results/
    """
    _analyse("fit", given)


@main.command(cls=Command)
@o.saved_model
@o.matrices
@o.new_sheet
@o.prevalence
@o.threshold
@o.times
@o.adapting
@o.option(
    "--fill-missing-genes",
    is_flag=True,
    section=o.NEW,
    help="Give genes that MATRIX lacks their training means.",
)
@o.table_file
@o.prob
@o.output
@reading_options.reading
def predict(**given: Any) -> None:
    """Predict new samples, with intervals. A cohort that has shifted is adapted to first.

    MODEL is the model.nc that `bayesdr fit` or `bayesdr adapt` wrote, or its folder.

    \b
      bayesdr predict results/model.nc new.tsv --out predictions.csv
    """
    imported("bayesdr.cli.predicting").predict(**given)


@main.command(cls=Command)
@o.saved_model
@o.matrices
@o.new_sheet
@o.new_response
@o.prevalence
@o.new_scale
@o.option("--out", type=o.NEW_FILE, required=True, help="The file for the adapted model.")
@o.prediction_only
@o.output
@reading_options.reading
def adapt(**given: Any) -> None:
    """Make a model for another cohort, to predict its later patients one at a time.

    It learns from the cohort's samples, and from any labels that --response or --time and --event
    point to.

    \b
      bayesdr adapt results/ their_samples.tsv --out their_model.nc
    """
    imported("bayesdr.cli.cohort").adapt(**given)


@main.command(cls=Command)
@o.saved_model
@o.matrices
@o.new_sheet
@o.new_response
@o.clinical
@o.threshold
@o.times
@o.adapting
@o.results_folder
@o.prob
@o.output
@reading_options.reading
def validate(**given: Any) -> None:
    """Score a model on a labelled cohort that it has never seen, and write a report.

    The sheet's response is found under its name in training, unless an option names it.

    \b
      bayesdr validate results/ their_samples.tsv --samples their_sheet.csv --out validation/
    """
    imported("bayesdr.cli.cohort").validate(**given)


@main.command(cls=Command)
@o.study_matrices
@o.study
@o.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME|FILE...",
    section=o.MODEL,
    help="Ready models' names or TOML model files.  [default: all ready models that suit]",
)
@o.settings
@o.table_file
@o.option("--plot", type=o.NEW_FILE, help="Draw the comparison in a .png, .svg or .pdf file.")
@o.output
@reading_options.reading
def compare(**given: Any) -> None:
    """Cross-validate several models on the same folds, beside the base rate.

    \b
      bayesdr compare matrix.tsv --samples clinical.csv --response status --model models/*.toml
    """
    imported("bayesdr.cli.comparing").compare(**given)


@main.command(cls=Command)
@o.saved_model
@o.folds
@o.jobs
@o.option("--out", type=o.NEW_FILE, help="The HTML file.  [default: report.html beside the model]")
@o.reporting
@o.output
def report(**given: Any) -> None:
    """Cross-validate a saved model, and write its report.

    MODEL is the model.nc that `bayesdr fit` wrote, or its folder.
    """
    _analyse("report", given)


@main.command(cls=Command)
@o.saved_model
@o.option("--cohort", metavar="NAME", help="For a model of several cohorts: whose scale to use.")
@o.table_file
@o.output
def equation(**given: Any) -> None:
    """Show a model as a score that a spreadsheet can compute.

    \b
      bayesdr equation results/panel.nc --out equation.xlsx
    """
    imported("bayesdr.cli.cohort").equation(**given)


def _analyse(command: str, given: dict[str, Any]) -> None:
    """Run a command that cross-validates: in a second process, unless --jobs says otherwise."""
    wanted = given.get("jobs") is None and not given.get("model_only")
    with imported("bayesdr.cli.second_process").second_process(wanted) as start:
        getattr(imported("bayesdr.cli.fitting"), command)(start, **given)
