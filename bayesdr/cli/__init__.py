"""The command line. A command imports its work only when it runs, so that --help is instant."""

from pathlib import Path
from typing import Any

import click

from bayesdr import __version__
from bayesdr.cli import options as o
from bayesdr.cli import reading_options
from bayesdr.cli.console import Command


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
    import bayesdr.cli.fitting as fitting

    fitting.demo(**given)


@main.command(cls=Command)
@reading_options.matrix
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
@o.option("--out", type=o.FOLDER, required=True, help="The folder for the results.")
@o.option("--model-only", is_flag=True, help="Write only the model: no cross-validation or report.")
@o.option("--prediction-only", is_flag=True, help="Keep the samples' data out of the model file.")
@o.reporting
@o.output
@reading_options.reading
def fit(**given: Any) -> None:
    """Fit a model; write it, with the gene table, cross-validated predictions and report.

    MATRIX holds the expression values. Several files with the same genes are joined.

    \b
      bayesdr fit matrix.tsv --samples clinical.csv --response status --out results/
    """
    import bayesdr.cli.fitting as fitting

    fitting.fit(**given)


@main.command(cls=Command)
@click.argument("model", type=click.Path(exists=True, path_type=Path))
@reading_options.matrix
@o.option("--samples", type=o.FILE, section=o.NEW, help="The sample sheet, for the covariates.")
@o.option(
    "--prevalence",
    multiple=True,
    metavar="[CLASS=]SHARE",
    section=o.NEW,
    help="The positive class's share of the new samples; or, repeated, each class's.",
)
@o.option(
    "--threshold",
    type=o.SHARE,
    section=o.NEW,
    help="Call the positive class above this probability.",
)
@o.option(
    "--times",
    multiple=True,
    metavar="T,T,...",
    section=o.NEW,
    help="For survival: add the probability of no event by each of these times.",
)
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
    """Predict new samples, with intervals.

    MODEL is the model.nc that `bayesdr fit` wrote, or its folder.

    \b
      bayesdr predict results/model.nc new.tsv --out predictions.csv
    """
    import bayesdr.cli.predicting as predicting

    predicting.predict(**given)


@main.command(cls=Command)
@reading_options.matrix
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
    import bayesdr.cli.comparing as comparing

    comparing.compare(**given)


@main.command(cls=Command)
@click.argument("model", type=click.Path(exists=True, path_type=Path))
@o.folds
@o.jobs
@o.option("--out", type=o.NEW_FILE, help="The HTML file.  [default: report.html beside the model]")
@o.reporting
@o.output
def report(**given: Any) -> None:
    """Cross-validate a saved model, and write its report.

    MODEL is the model.nc that `bayesdr fit` wrote, or its folder.
    """
    import bayesdr.cli.fitting as fitting

    fitting.report(**given)
