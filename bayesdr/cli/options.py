"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from bayesdr.cli.console import Option

STUDY, MODEL, NEW, OUTPUT = "The study", "The model", "The new samples", "Output"

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)


def option(*names: str, section: str = OUTPUT, **settings: Any) -> Any:
    if settings.get("type") is SHARE:
        settings["metavar"] = "P"
    shown = settings.get("default") is not None
    return click.option(*names, cls=Option, section=section, show_default=shown, **settings)


def together(*options: Any) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for one in reversed(options):
            command = one(command)
        return command

    return decorate


def _column(*names: str, help: str, **settings: Any) -> Any:
    return option(*names, metavar="COLUMN", section=STUDY, help=help, **settings)


def _count(name: str, least: int, help: str, **settings: Any) -> Any:
    return option(
        name, type=click.IntRange(least), metavar="N", section=MODEL, help=help, **settings
    )


study = together(
    option(
        "--samples",
        type=FILE,
        section=STUDY,
        help="The sample sheet. A GEO, GCT 1.3 or h5ad matrix brings its own.",
    ),
    _column("--response", multiple=True, help="What to predict. Repeat it for several numbers."),
    option(
        "--kind",
        type=click.Choice(["classes", "continuous"]),
        section=STUDY,
        help="What the response holds; by default inferred.",
    ),
    option(
        "--positive",
        metavar="CLASS",
        section=STUDY,
        help="Of two classes, the event; by default the last in sorted order.",
    ),
    option(
        "--leave-out",
        metavar="CLASS",
        multiple=True,
        section=STUDY,
        help="Drop the samples with this response. Repeat it for more.",
    ),
    _column("--time", help="For survival: the follow-up time."),
    _column("--event", help="For survival: 1 for an event, 0 for a censored time."),
    _column("--covariate", multiple=True, help="A variable to adjust for. Repeat it for more."),
    _column("--numeric", multiple=True, help="A covariate that is a quantity."),
    _column("--categorical", multiple=True, help="A covariate whose values are levels."),
    _column("--groups", help="Marks pairs and replicates, which stay together in every split."),
    option(
        "--counts/--no-counts",
        default=None,
        section=STUDY,
        help="Whether the matrix holds RNA-seq counts; by default inferred.",
    ),
)
folds = _count("--folds", 2, "Folds of the cross-validation.", default=10)
jobs = option(
    "--jobs", type=int, metavar="N", section=MODEL, help="Worker processes; -1 for one per core."
)
settings = together(
    _count("--draws", 10, "Posterior draws in each chain; by default 1000."),
    _count("--seed", 0, "Seeds the folds, the sampler and the resampling; by default 0."),
    folds,
    jobs,
)
prob = option("--prob", type=SHARE, default=0.9, help="The probability of the intervals.")
reporting = together(
    prob,
    option("--fdr", type=SHARE, default=0.1, help="The error rate among the selected genes."),
    option(
        "--annotation",
        type=FILE,
        help="A table of gene ids and descriptions; by default the matrix's own.",
    ),
    option(
        "--signature", is_flag=True, help="Also report the smallest panel that predicts as well."
    ),
)
table_file = option(
    "--out", type=NEW_FILE, help="Write the table to a .csv, .tsv, .xlsx, .md or .tex file."
)
output = together(
    option("--overwrite", is_flag=True, help="Replace results that are already there."),
    option("--json", "as_json", is_flag=True, help="Print the results as one JSON document."),
)
