"""Where results go, checked before any work starts."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

MODEL, GENES, PREDICTIONS, REPORT = "model.nc", "genes.csv", "predictions.csv", "report.html"
SETS, PANEL, EQUATION = "gene_sets.csv", "panel.nc", "equation.csv"
#: All that `bayesdr fit` may write. They describe one model, so they are replaced together.
RESULTS = MODEL, GENES, PREDICTIONS, REPORT, SETS, PANEL, EQUATION


def check_writable(paths: Iterable[Path], overwrite: bool) -> None:
    """Refuse files that exist, unless asked to overwrite them, and places that take no file."""
    for path in paths:
        if path.is_dir():
            raise ValueError(f"Cannot write {path}: a folder has that name.")
        if path.exists() and not overwrite:
            raise ValueError(f"{path} already exists. Choose another --out, or add --overwrite.")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
            raise ValueError(f"Cannot write {path}: {folder} is not a folder open for writing.")


def is_free(folder: Path) -> bool:
    return not folder.is_file() and not any((folder / name).exists() for name in RESULTS)


def check_ending(path: Path, endings: Collection[str], option: str) -> None:
    if path.suffix.lower() not in endings:
        raise ValueError(f"{option} must end in one of {', '.join(endings)}; {path} does not.")


def in_new_folder(path: Path) -> Path:
    """The path, once its folder exists."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def model_file(path: Path) -> Path:
    return path / MODEL if path.is_dir() else path
