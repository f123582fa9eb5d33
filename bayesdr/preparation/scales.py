"""What the numbers of a study are. This is read once, without y, and shared by all folds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import hint, listed, option
from bayesdr.preparation.block import has_values
from bayesdr.preparation.broken import broken_samples
from bayesdr.preparation.evidence import guess_scale, in_reads, missing_code, zeros_are_low_values
from bayesdr.preparation.inputs import Matrix
from bayesdr.preparation.libraries import LIBRARY_SIZE, totals
from bayesdr.preparation.steps import spread_evenly

#: Each scale, and what is said of a study that is on it.
SCALES = {
    "counts": "X was treated as counts: divided by library size and logged (log2 counts per "
    "million).",
    "abundances": "X was treated as abundances such as TPM: divided by library size and logged "
    "(log2 parts per million).",
    "intensities": "X was treated as unlogged intensities, and logged (log2).",
    "concentrations": "X was treated as unlogged concentrations or normalised expression: logged "
    "(log2), but not normalised.",
    "logged": "",
    "as_is": "",
}
MOST_GENES = 2000
MOST_SAMPLES = 300
WHOLE_SAMPLES = 10
# A larger share of odd samples is a part of the study, not a few slips.
MOST_BROKEN = 0.2
# Libraries are shallow if three quarters of the counts, zeros apart, are below this.
SHALLOW = 25


@dataclass(frozen=True)
class Scale:
    """How to take one block's numbers.

    Attributes
    ----------
    name : one of `SCALES`.
    missing_code : a value that stands for "not measured".
    offset : what is added to concentrations before the log, so that zero is a low value.
    shallow : whether these are counts so low, in all samples or some, that every read matters.
    """

    name: str
    missing_code: float | None = None
    offset: float = 0.0
    shallow: bool = False

    @property
    def has_libraries(self) -> bool:
        return self.name in ("counts", "abundances")

    @property
    def takes_log(self) -> bool:
        return self.name not in ("logged", "as_is")


@dataclass(frozen=True, eq=False)
class ScaleReading:
    """The `scales` by block, the `broken` samples' rows with the reason for each, and notes."""

    scales: dict[str, Scale]
    broken: dict[int, str]
    notes: list[str]


def about(block: str, sentence: str) -> str:
    """A sentence on X, made one on this block if X has several."""
    return f"Block {block!r}: {sentence.replace('X was', 'It was')}" if block else sentence


def chosen_scale(scale: Any, counts: Any) -> Any:
    """An estimator's `scale` and `counts` as one setting."""
    if counts not in (True, False, "auto"):
        raise ValueError(f"counts must be True, False or 'auto', not {counts!r}.")
    if counts == "auto":
        return scale
    meant = "counts" if counts else "as_is"
    if scale not in ("auto", meant):
        raise ValueError(f"counts={counts} contradicts scale={scale!r}; give only the scale.")
    return meant


def read_scale(matrix: Matrix, scale: Any = "auto", cohorts: Array | None = None) -> ScaleReading:
    """Decide each block's scale, and find the samples that are not on it.

    `scale` is "auto", one of `SCALES`, or a dict of those by block. With "auto", a scale that the
    file declared is used if the numbers still fit it. Given `cohorts`, a label for each sample, a
    sample is compared only with its own cohort.
    """
    blocks = matrix.split()
    asked = _asked(scale, list(blocks))
    cohorts = np.zeros(len(matrix.samples)) if cohorts is None else np.asarray(cohorts)
    present = {name: has_values(block.values) for name, block in blocks.items()}
    empty = ~np.any(list(present.values()), axis=0)
    scales, broken, notes = {}, dict.fromkeys(np.flatnonzero(empty).tolist(), "has no values"), []
    for name, block in blocks.items():
        rows, declared = np.flatnonzero(present[name]), matrix.hints.get(name)
        if declared is None and LIBRARY_SIZE in block.genes:
            declared = "counts"
        try:
            scales[name], faults, said = _read_block(block, rows, cohorts, asked[name], declared)
        except ValueError as error:
            raise ValueError(about(name, str(error))) from None
        broken |= {row: f"{why} in block {name!r}" if name else why for row, why in faults.items()}
        notes += [about(name, note) for note in said]
    return ScaleReading(scales, dict(sorted(broken.items())), notes)


def _read_block(
    block: Matrix, rows: Array, cohorts: Array, asked: str, declared: str | None
) -> tuple[Scale, dict[int, str], list[str]]:
    """The scale of these rows of a block, those that are broken, and notes."""
    X = block.values
    if not rows.size:
        raise ValueError("X has no values: all are missing (NaN).")
    faults: dict[int, str] = {}
    genes = _telling_genes(X)
    code, notes = missing_code(_spread_of(X, rows, genes)), []
    for cohort in pd.unique(cohorts[rows]):
        own = rows[cohorts[rows] == cohort]
        found = broken_samples(X, own, code)
        if len(found) <= max(2, MOST_BROKEN * len(own)):
            faults |= found
        else:
            notes.append(
                f"{len(found):,} of {len(own):,} samples are constant or on another scale than "
                f"the rest. If they come from another platform, pass {option('cohorts')}."
            )
    sound = np.setdiff1d(rows, list(faults))
    seen = _spread_of(X, sound, genes)
    scale = _read(seen, X[sound[spread_evenly(len(sound), WHOLE_SAMPLES)]], asked, declared)
    if scale.has_libraries:
        faults |= {int(row): "has no reads" for row in rows[totals(X)[rows] == 0]}
    return scale, faults, _notes(scale, seen) + notes


def _telling_genes(X: Array) -> Array:
    """Enough genes to judge the scale by, with those that hold the least and the greatest value."""
    genes = np.arange(X.shape[1])[spread_evenly(X.shape[1], MOST_GENES)]
    if len(genes) == X.shape[1]:
        return genes
    least, greatest = np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0)
    return np.union1d(genes, [np.nanargmin(least), np.nanargmax(greatest)])


def _spread_of(X: Array, rows: Array, genes: Array) -> Array:
    """These genes in enough of these samples."""
    rows = rows[spread_evenly(len(rows), MOST_SAMPLES)]
    return np.asarray(X[np.ix_(rows, genes)], dtype=float)


def _asked(scale: Any, blocks: list[str]) -> dict[str, str]:
    by_block = scale if isinstance(scale, Mapping) else dict.fromkeys(blocks, scale)
    by_block = {str(name): value for name, value in by_block.items()}
    if unknown := [name for name in by_block if name not in blocks]:
        has = f"the blocks {listed(blocks)}" if any(blocks) else "no blocks"
        raise ValueError(f"scale names the block {listed(unknown)}, but X has {has}.")
    for value in by_block.values():
        if not isinstance(value, str) or value not in ("auto", *SCALES):
            raise ValueError(f"Unknown scale {value!r}. {hint(str(value), ['auto', *SCALES])}")
    return {name: by_block.get(name, "auto") for name in blocks}


def _read(seen: Array, whole_rows: Array, asked: str, declared: str | None) -> Scale:
    """The scale of a block, from a spread of its values and a few samples with every gene."""
    if asked == "as_is":
        return Scale(asked)
    code = missing_code(seen)
    if code:
        seen = np.where(seen == code, np.nan, seen)
    name = guess_scale(seen, whole_rows, declared) if asked == "auto" else asked
    positive = seen[seen > 0]
    if name in ("logged", "as_is"):
        return Scale(name, code)
    if not positive.size or (seen < 0).mean() > 0.01:
        raise ValueError(
            f"X was said to be {name}, but it has negative values or none above zero. If it is "
            f"logged already, pass {option('scale', 'logged')}."
        )
    if name == "concentrations" and zeros_are_low_values(seen):
        return Scale(name, code or None, offset=float(np.quantile(positive, 0.05)))
    if name in ("intensities", "concentrations"):
        return Scale(name, code or None)
    if name == "counts" and not (declared == "counts" or in_reads(positive)):
        name = "abundances"
    shallow = name == "counts" and bool(np.quantile(positive, 0.75) < SHALLOW)
    return Scale(name, code or None, shallow=shallow)


def _notes(scale: Scale, seen: Array) -> list[str]:
    notes = [SCALES[scale.name]] if scale.takes_log else []
    zeros_missing = scale.takes_log and not scale.has_libraries and not scale.offset
    if scale.missing_code == 0 or (zeros_missing and (seen == 0).any()):
        notes.append("Zeros were taken as not detected, and so as missing.")
    if scale.missing_code:
        notes.append(f"The value {scale.missing_code:g} was taken as a code for missing.")
    return notes
