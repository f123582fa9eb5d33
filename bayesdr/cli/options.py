"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from bayesdr.cli.console import Option

STUDY, MODEL, NEW, OUTPUT = "The study", "The model", "The new samples", "Output"

EXISTING = click.Path(exists=True, path_type=Path)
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


class NamedMatrix(click.ParamType):
    """A file or folder, or NAME=PATH; as (name or None, path)."""

    name = "matrix"

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[str | None, Path]:
        name, equals, rest = str(value).partition("=")
        if not (name and equals) or Path(value).exists():
            return None, EXISTING.convert(value, param, ctx)
        return name, EXISTING.convert(Path(rest).expanduser(), param, ctx)


class Folds(click.ParamType):
    """A number of folds, or "cohorts"."""

    name = "N|cohorts"

    def convert(self, value: Any, param: Any, ctx: Any) -> int | str:
        return value if value == "cohorts" else click.IntRange(2).convert(value, param, ctx)


def _scale(section: str) -> Any:
    return option(
        "--scale",
        multiple=True,
        metavar="[BLOCK=]NAME",
        section=section,
        help="What the numbers are: counts, abundances, intensities, concentrations, logged or "
        "as_is; by default read from them.",
    )


def _survival(section: str) -> list[Any]:
    event = "For survival: 1 for an event, 0 for a censored time; or the VALUE that marks an event."
    return [
        option(
            "--time", metavar="COLUMN", section=section, help="For survival: the follow-up time."
        ),
        option("--event", metavar="COLUMN[=VALUE]", section=section, help=event),
    ]


saved_model = click.argument("model", type=EXISTING)
matrices = click.argument("matrix", nargs=-1, required=True, type=NamedMatrix())
study_matrices = together(
    matrices,
    option(
        "--cohort-per-matrix",
        is_flag=True,
        section=STUDY,
        help="Each MATRIX is a cohort, on its own platform; NAME=MATRIX names it.",
    ),
)
study = together(
    option(
        "--samples",
        type=FILE,
        multiple=True,
        section=STUDY,
        help="The sample sheet, or one for each cohort's matrix. A GEO, GCT 1.3 or h5ad matrix "
        "brings its own.",
    ),
    _column("--response", multiple=True, help="What to predict. Repeat it for several numbers."),
    option(
        "--kind",
        type=click.Choice(["classes", "ordinal", "continuous"]),
        section=STUDY,
        help="What the response holds; by default inferred.",
    ),
    option(
        "--levels",
        metavar="A,B,C",
        section=STUDY,
        help="The classes in their order, lowest first, as for a grade or stage.",
    ),
    option(
        "--positive",
        metavar="CLASS",
        section=STUDY,
        help="Of two classes, the event; by default the one not named like a control, or the last.",
    ),
    option(
        "--leave-out",
        metavar="CLASS",
        multiple=True,
        section=STUDY,
        help="Drop the samples with this response. Repeat it for more.",
    ),
    *_survival(STUDY),
    _column("--covariate", multiple=True, help="A variable to adjust for. Repeat it for more."),
    _column("--numeric", multiple=True, help="A covariate that is a quantity."),
    _column("--categorical", multiple=True, help="A covariate whose values are levels."),
    _column("--groups", help="Marks pairs and replicates, which stay together in every split."),
    _column("--cohorts", help="Marks studies or platforms, which are aligned with each other."),
    _scale(STUDY),
    option(
        "--counts/--no-counts",
        default=None,
        section=STUDY,
        help="Short for --scale counts, and for --scale as_is.",
    ),
)

new_sheet = option(
    "--samples", type=FILE, section=NEW, help="The sample sheet, for covariates and labels."
)
new_response = together(
    option("--response", multiple=True, metavar="COLUMN", section=NEW, help="The labels."),
    *_survival(NEW),
    option("--leave-out", metavar="CLASS", multiple=True, section=NEW, help="A class to drop."),
)
new_scale = _scale(NEW)
clinical = together(
    option(
        "--covariate",
        multiple=True,
        metavar="COLUMN",
        section=NEW,
        help="A clinical variable to judge the model against. Repeat it for more.",
    ),
    option("--groups", metavar="COLUMN", section=NEW, help="Marks pairs and replicates."),
)
prevalence = option(
    "--prevalence",
    multiple=True,
    metavar="[CLASS=]SHARE",
    section=NEW,
    help="The positive class's share of the new samples; or, repeated, each class's.",
)
threshold = option(
    "--threshold", type=SHARE, section=NEW, help="Call the positive class above this probability."
)
times = option(
    "--times",
    multiple=True,
    metavar="T,T,...",
    section=NEW,
    help="For survival: the times by which to give the probability of no event.",
)
adapting = option(
    "--adapt/--no-adapt",
    default=None,
    section=NEW,
    help="Adapt the model to these samples, without labels; by default only if they have shifted.",
)

folds = option(
    "--folds",
    type=Folds(),
    default=10,
    section=MODEL,
    help="Folds of the cross-validation; cohorts leaves out each cohort in turn.",
)
jobs = option(
    "--jobs",
    type=int,
    metavar="N",
    section=MODEL,
    help="Worker processes; -1 for one per core; 1 for no second process.",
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
    option("--gene-sets", type=FILE, multiple=True, help="A GMT file of pathways to score."),
    option("--signature", is_flag=True, help="Also find the smallest panel that predicts as well."),
)
results_folder = option("--out", type=FOLDER, required=True, help="The folder for the results.")
prediction_only = option(
    "--prediction-only", is_flag=True, help="Keep the samples' data out of the model file."
)
table_file = option(
    "--out", type=NEW_FILE, help="Write the table to a .csv, .tsv, .xlsx, .md or .tex file."
)
output = together(
    option("--overwrite", is_flag=True, help="Replace results that are already there."),
    option("--json", "as_json", is_flag=True, help="Print the results as one JSON document."),
)
