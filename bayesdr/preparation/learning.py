"""Which steps a block gets, learned in order from its training samples."""

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed
from bayesdr._util.text import counted, joined
from bayesdr.preparation.block import Block, select_columns
from bayesdr.preparation.factors import FollowFactors
from bayesdr.preparation.fences import Fences
from bayesdr.preparation.gaps import Fill
from bayesdr.preparation.inputs import Matrix
from bayesdr.preparation.libraries import DepthBias, learn_libraries
from bayesdr.preparation.loading import Centre
from bayesdr.preparation.logs import Log, MissingCode
from bayesdr.preparation.scales import Scale
from bayesdr.preparation.steps import Batch, Step, spread_evenly

# How many genes outside a panel are looked at to learn what gaps mean.
BACKGROUND_GENES = 2000
DATE_LIKE = r"(?i)\d{1,2}-(?:mar|sep|oct|nov|dec|feb|apr)|\d{4}-\d\d-\d\d.*"


def learn_block(
    name: str, columns: pd.Index, matrix: Matrix, scale: Scale, panel: Array | None
) -> tuple[Block, Batch, list[str]]:
    """A block's preparation, its prepared samples, and notes on what was done.

    `matrix` has one column for each name, where the user's had `columns`. `panel` holds the
    positions of the genes to keep, if the user chose them.
    """
    X = matrix.values
    kept = np.arange(X.shape[1]) if panel is None else panel
    libraries, sizes, read = None, None, 0.0
    if scale.has_libraries:
        libraries, sizes, read, enough = learn_libraries(
            matrix, scale.name == "counts", scale.shallow, by_total=panel is not None
        )
        kept = kept[enough] if panel is None else kept
    values = select_columns(X, kept)
    batch = Batch(values, matrix.samples, sizes, copied=values is not X)
    others = None
    if panel is not None:
        others = Batch(X[:, spread_evenly(X.shape[1], BACKGROUND_GENES)], matrix.samples, sizes)
    steps = learn_steps(batch, scale, read, others)
    block = Block(name, scale.name, columns, matrix.genes, kept, libraries, steps)
    return block, batch, _notes(block, batch)


def learn_steps(batch: Batch, scale: Scale, read: float, others: Batch | None) -> list[Step]:
    """Learn each step from what the earlier ones made of the batch, and apply it."""
    steps: list[Step] = []

    def add(step: Step) -> None:
        step.apply(batch)
        steps.append(step)

    if scale.missing_code is not None:
        add(MissingCode(scale.missing_code))
    depth_bias = DepthBias.learn(batch, read) if scale.shallow else None
    offset = read if scale.has_libraries else scale.offset
    if scale.takes_log and not offset:
        add(MissingCode(0.0, wild=all((part > 0).all() for _, part in batch.parts())))
    if scale.takes_log:
        add(Log(offset, per_million=scale.has_libraries))
    if others is not None:
        for step in steps:
            step.apply(others)
    # A panel is left uncentred, so that it can be measured without the other genes.
    if scale.name == "intensities" and others is None and (centre := Centre.learn(batch)):
        add(centre)
    add(Fences.learn(batch, zero=float(np.log2(offset)) if offset else 0.0))
    if depth_bias is not None:
        add(depth_bias)
    add(fill := Fill.learn(batch, None if others is None else others.X))
    if others is None and (follow := FollowFactors.learn(batch, fill.low)):
        add(follow)
    return steps


def _notes(block: Block, batch: Batch) -> list[str]:
    notes = _repeats(block)
    if block.libraries is not None:
        notes.append(f"{len(block.kept):,} of {len(block.offered):,} genes were kept.")
    if any(isinstance(step, Centre) for step in block.steps):
        notes.append("Each sample was centred, by its median difference from the training profile.")
    rows, columns = batch.wild
    if rows.size:
        notes.append(
            f"{counted(rows.size, 'value')} far outside the gene's range "
            f"{'was' if rows.size == 1 else 'were'} treated as missing, in gene "
            f"{joined(block.genes[np.unique(columns)], 5)}."
        )
    if batch.gaps is not None and (n_gaps := batch.gaps.sum() - rows.size):
        fill = next(step for step in block.steps if isinstance(step, Fill))
        n_low = int((fill.low > 0.5).sum())
        lowered = f", or with a low value in {counted(n_low, 'gene')} where they seem undetected"
        follows = any(isinstance(step, FollowFactors) for step in block.steps)
        source = "from each sample's other genes" if follows else "with gene means"
        notes.append(
            f"{counted(n_gaps, 'missing value')} in X {'was' if n_gaps == 1 else 'were'} filled "
            f"{source}{lowered if n_low else ''}."
        )
    return notes


def _repeats(block: Block) -> list[str]:
    n_repeats = len(block.columns) - len(block.offered)
    if not n_repeats:
        return []
    names = block.columns[block.columns.duplicated()].dropna().unique().astype(str)
    note = f"Columns that share a gene name were averaged ({n_repeats:,} repeats)."
    if (dates := names[names.str.fullmatch(DATE_LIKE)]).size:
        note += f" A spreadsheet may have turned different genes into the date {listed(dates)}."
    return [note]
