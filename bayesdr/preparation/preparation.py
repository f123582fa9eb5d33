"""Everything done to X before the reduction. It is learned on training samples and ignores y."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array, moments
from bayesdr._util.spelling import listed
from bayesdr._util.text import counted, joined
from bayesdr.preparation.block import Block, has_values
from bayesdr.preparation.gaps import Fill
from bayesdr.preparation.gene_names import distinct_labels, panel_positions, with_unique_genes
from bayesdr.preparation.inputs import ONLY_BLOCK, Matrix
from bayesdr.preparation.learning import learn_block
from bayesdr.preparation.novelty import Novelty
from bayesdr.preparation.prepared import Piece, Prepared, assemble
from bayesdr.preparation.scales import Scale, about


@dataclass(frozen=True, eq=False)
class Preparation:
    """Finds the model's genes in a matrix, and takes each block through its steps.

    Attributes
    ----------
    parts : each block's genes and steps. One matrix is one block.
    mean, sd : of the kept genes, after preparation.
    novelty : measures how unlike the training samples a new one is.
    usual_known : the share of its values that nearly every training sample has.
    """

    parts: list[Block]
    mean: Array
    sd: Array
    novelty: Novelty
    usual_known: float = 1.0

    @property
    def has_blocks(self) -> bool:
        return self.parts[0].name != ONLY_BLOCK

    @cached_property
    def genes(self) -> pd.Index:
        """A distinct label for each kept gene: "block:gene" if two blocks have its name."""
        labels = [part.genes if part.labels is None else part.labels for part in self.parts]
        return _chained(labels).rename("gene")

    @cached_property
    def names(self) -> pd.Index:
        """Each kept gene's name within its block, to look up in annotations and gene sets."""
        return _chained([part.genes for part in self.parts]).rename("gene")

    @cached_property
    def columns(self) -> pd.Index:
        """The training matrix's columns, as given."""
        return _chained([part.columns for part in self.parts])

    @property
    def block_names(self) -> list[str]:
        """The blocks in order; empty if X is one matrix."""
        return [part.name for part in self.parts if self.has_blocks]

    @property
    def block_codes(self) -> Array | None:
        """Each kept gene's position in `block_names`; None if X is one matrix."""
        sizes = [len(part.kept) for part in self.parts]
        return np.repeat(np.arange(len(sizes)), sizes) if self.has_blocks else None

    @property
    def blocks(self) -> Array | None:
        """The name of each kept gene's block; None if X is one matrix."""
        codes = self.block_codes
        return None if codes is None else np.array(self.block_names, dtype=object)[codes]

    @property
    def unit(self) -> str:
        """What a difference in the prepared values is measured in."""
        units = {"counts": "log2 counts per million", "abundances": "log2 parts per million"}
        units |= dict.fromkeys(["intensities", "concentrations"], "log2 of the matrix's units")
        if self.has_blocks:
            return "each block's units, after any log"
        return units.get(self.parts[0].scale, "the matrix's units")

    @classmethod
    def learn(
        cls, matrix: Matrix, groups: Array, scales: dict[str, Scale], panel: Any = None
    ) -> tuple["Preparation", Prepared, list[str]]:
        """Return the preparation, the prepared training samples, and notes on what was done.

        `scales` is `ScaleReading.scales`, and `panel` names the only genes to keep.
        """
        given = matrix.split()
        unique = {name: with_unique_genes(block) for name, block in given.items()}
        chosen: dict[str, Any] = dict.fromkeys(unique)
        offered = {name: block.genes for name, block in unique.items()}
        labels = {} if matrix.blocks is None else distinct_labels(offered)
        if panel is not None:
            chosen = panel_positions(panel, offered)
        parts, pieces, notes = [], [], []
        for name, kept in chosen.items():
            present = has_values(unique[name].values)
            if not present.any():
                raise ValueError(about(name, "No sample has any value."))
            samples = unique[name] if present.all() else unique[name].take(present)
            part, batch, said = learn_block(name, given[name].genes, samples, scales[name], kept)
            if name and not present.all():
                said.append(f"It is absent from {counted((~present).sum(), 'sample')}.")
            parts.append(replace(part, labels=labels[name][part.kept]) if labels else part)
            pieces.append(Piece(batch, present, np.zeros(len(part.kept), bool), _low(part)))
            notes += [about(name, note) for note in said]

        mean, sd = np.hstack([moments(piece.batch.X) for piece in pieces if piece.batch])
        if not sd.any():
            raise ValueError("Every gene is constant: there is nothing to learn from X.")
        prepared, known = assemble(pieces, mean, [name for name in chosen if name])
        novelty = Novelty.learn(prepared.X, sd, groups)
        return cls(parts, mean, sd, novelty, float(np.quantile(known, 0.05))), prepared, notes

    def apply(self, matrix: Matrix, owner: str = "the model") -> Prepared:
        """Prepare new samples, each as it would be alone. `owner` is the model's name in errors."""
        given = self.blocks_of(matrix)
        pieces = [_piece(part, given.get(part.name), matrix, owner) for part in self.parts]
        prepared, known = assemble(pieces, self.mean, self.block_names)
        if prepared.wild.any():  # unlike a gap, a wild value is no sign of a low one
            prepared.X[prepared.wild_cells] = self.mean[prepared.wild_cells[1]]
        lacks_most = known < self.usual_known / 2
        measured = None
        if prepared.absent_blocks.any(axis=None):
            measured = ~prepared.absent_blocks.to_numpy()[:, self.block_codes]
        distances = self.novelty.distances(prepared.X, measured)
        distance, departure = np.where(lacks_most, np.inf, distances)
        return replace(prepared, distance=distance, departure=departure)

    def wild_note(self, prepared: Prepared, samples: pd.Index) -> list[str]:
        """A sentence that names the wild values of these samples, if they have any."""
        rows, columns = prepared.wild_cells
        places = [
            f"{self.genes[column]} in sample {samples[row]}"
            for row, column in zip(rows, columns, strict=True)
        ]
        return (
            [f"Treated as missing, being far out of range: {joined(places, 5)}."] if places else []
        )

    def blocks_of(self, matrix: Matrix) -> dict[str, Matrix]:
        given = matrix.split()
        if any(part.name in given for part in self.parts):
            unknown = [name for name in given if name not in self.block_names]
            lacking = [name for name in self.block_names if name not in given]
            if unknown and lacking:
                raise ValueError(
                    f"X has the block {listed(unknown)}, which the model does not use, and lacks "
                    f"{listed(lacking)}. Name the blocks as in training, or leave it out."
                )
            return given
        if matrix.blocks is None and len(self.parts) == 1:
            return {self.parts[0].name: matrix}
        wanted = f"the blocks {listed(self.block_names)}" if self.has_blocks else "one matrix"
        got = "is one matrix" if matrix.blocks is None else f"has the blocks {listed(given)}"
        raise ValueError(f"The model was fitted to {wanted}, but X {got}.")


def _piece(part: Block, block: Matrix | None, matrix: Matrix, owner: str) -> Piece:
    """One block of new samples, prepared."""
    nobody = np.zeros(len(matrix.samples), bool)
    if block is None:
        return Piece(None, nobody, np.zeros(len(part.kept), bool), _low(part))
    block, found = part.find(block, owner)
    absent, present = found[part.kept] < 0, has_values(block.values)
    if absent.all() or not present.any():
        return Piece(None, nobody, absent, _low(part))
    batch = part.apply(block if present.all() else block.take(present), found)
    return Piece(batch, present, absent, _low(part))


def _low(part: Block) -> Array:
    """For each gene, how far a gap is itself a measurement: one below the limit of detection."""
    fills = [step.low for step in part.steps if isinstance(step, Fill)]
    return fills[0] if fills else np.zeros(len(part.kept))


def _chained(labels: list[pd.Index]) -> pd.Index:
    return labels[0].append(labels[1:]) if len(labels) > 1 else labels[0]
