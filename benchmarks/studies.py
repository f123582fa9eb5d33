"""The public studies and their peers' scores, and tables.

The studies are in the folders `data` and `studies` of ../shared, or of $BAYESDR_STUDIES.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import bayesdr as bdr

ROOT = Path(os.environ.get("BAYESDR_STUDIES", Path(__file__).resolve().parents[2] / "shared"))
FOLDERS = (ROOT / "data", ROOT / "studies")
BINARY = ["alon", "golub", "singh", "west", "gravier", "all_bcrabl", "pomeroy"]
#: Collections and single studies that play no part in choosing a method; they only confirm it.
SET_ASIDE = {
    *("glioma", "ovarian_os", "ovarian_histology", "alzheimer"),
    *("csf_tau", "imvigor_os", "imvigor_recist", "methylation_age_27k", "asthma", "omics_acc"),
}
ESTIMATORS = {
    "classes": bdr.BayesDRClassifier,
    "ordinal": bdr.BayesDRClassifier,
    "continuous": bdr.BayesDRRegressor,
    "survival": bdr.BayesDRSurvival,
}


@dataclass(frozen=True)
class Study:
    """One study, with its values as published.

    Attributes
    ----------
    kind : "classes", "ordinal", "continuous" or "survival".
    X : samples × genes, or a dict of such blocks.
    y : a Series (an ordered Categorical if ordinal), or a frame of time and event.
    folds : two rows of fold numbers, which give ten splits.
    samples : whatever else is known about the samples.
    """

    name: str
    kind: str
    X: pd.DataFrame | dict[str, pd.DataFrame]
    y: pd.Series | pd.DataFrame
    folds: np.ndarray
    samples: pd.DataFrame

    @property
    def collection(self) -> str | None:
        """The collection of cohorts that it belongs to, if any."""
        return collection_of(self.name)

    @property
    def set_aside(self) -> bool:
        return is_set_aside(self.name)

    def estimator(self, **settings):
        """A new estimator for this kind of response."""
        return ESTIMATORS[self.kind](**settings)

    def splits(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The ten (training rows, test rows) pairs that the peers were scored on."""
        for row in self.folds:
            for fold in np.unique(row):
                yield np.flatnonzero(row != fold), np.flatnonzero(row == fold)

    def take(self, rows: np.ndarray) -> tuple:
        """X and y of these rows."""
        if isinstance(self.X, dict):
            return {name: block.iloc[rows] for name, block in self.X.items()}, self.y.iloc[rows]
        return self.X.iloc[rows], self.y.iloc[rows]


def collection_of(name: str) -> str | None:
    return name.split("__")[0] if "__" in name else None


def is_set_aside(name: str) -> bool:
    return (collection_of(name) or name) in SET_ASIDE


def names(set_aside: bool | None = False) -> list[str]:
    """The studies to develop on; with True, those set aside; with None, all."""
    found = [path.stem for folder in FOLDERS for path in sorted(folder.glob("*.npz"))]
    if not found:
        raise SystemExit(f"{ROOT} holds no studies. Set BAYESDR_STUDIES to their folder.")
    return [name for name in found if set_aside in (None, is_set_aside(name))]


def collections(set_aside: bool | None = False) -> dict[str, list[str]]:
    """The names of each collection's cohorts."""
    cohorts: dict[str, list[str]] = {}
    for name in names(set_aside):
        if collection := collection_of(name):
            cohorts.setdefault(collection, []).append(name)
    return cohorts


def load(name: str) -> dict[str, np.ndarray]:
    """The arrays in a study's file."""
    for folder in FOLDERS:
        if (path := folder / f"{name}.npz").exists():
            return dict(np.load(path))
    raise SystemExit(f"{name} is not in {ROOT}. Set BAYESDR_STUDIES to the folder of studies.")


def read(name: str) -> Study:
    """A study as labelled tables. Samples are numbered, after the study's name."""
    arrays = load(name)
    ids = pd.Index([f"{name}_{row}" for row in range(arrays["folds"].shape[1])])

    def with_prefix(prefix: str) -> dict[str, np.ndarray]:
        return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}

    if "X" in arrays:
        X = pd.DataFrame(arrays["X"], ids, arrays["genes"])
    else:
        genes = with_prefix("genes_")
        X = {key: pd.DataFrame(block, ids, genes[key]) for key, block in with_prefix("X_").items()}
    if "time" in arrays:
        kind, y = "survival", pd.DataFrame({key: arrays[key] for key in ("time", "event")}, ids)
    elif "levels" in arrays:
        levels = pd.CategoricalDtype(arrays["levels"], ordered=True)
        kind, y = "ordinal", pd.Series(arrays["y"], ids, levels, name="y")
    else:
        kind = "continuous" if arrays["y"].dtype.kind == "f" else "classes"
        y = pd.Series(arrays["y"], ids, name="y")
    return Study(name, kind, X, y, arrays["folds"], pd.DataFrame(with_prefix("obs_"), ids))


def peers() -> pd.DataFrame:
    """Other methods' `loss` and `error` on each study's own splits, by `set` and `method`."""
    files = FOLDERS[0] / "peers.tsv", FOLDERS[1] / "peers_within.tsv"
    table = pd.concat([pd.read_csv(file, sep="\t") for file in files], ignore_index=True)
    return table[table["method"] != "prototype"]


def cohort_peers() -> pd.DataFrame:
    """Other methods' scores when trained on one cohort, or on the `rest`, and tested on another."""
    return pd.read_csv(FOLDERS[1] / "peers_cohorts.tsv", sep="\t")


def show(title: str, rows: list[dict]) -> None:
    """Print rows as a Markdown table."""
    cells = [[f"{x:.3g}" if isinstance(x, float) else str(x) for x in row.values()] for row in rows]
    lines = [list(rows[0]), ["---"] * len(rows[0]), *cells]
    print(f"\n{title}\n", *("| " + " | ".join(line) + " |" for line in lines), sep="\n", flush=True)
