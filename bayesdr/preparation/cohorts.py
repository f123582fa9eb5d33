"""Cohorts, each on a platform of its own, brought onto one scale without reading y.

A gene's value x in a cohort becomes

    mean + (x − the cohort's mean) × spread / the cohort's spread,

where `mean` and `spread` are the model's. See `soft_spread` for the spread.
"""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array, gene_blocks
from bayesdr._util.linalg import divide_or_zero
from bayesdr._util.spelling import hint
from bayesdr.preparation import Preparation
from bayesdr.preparation.block import Block
from bayesdr.preparation.gene_names import positions
from bayesdr.preparation.inputs import Matrix
from bayesdr.preparation.prepared import Prepared

#: The weight of the median gene's deviation in a gene's spread, against 1 for its own.
SOFTENING = 3.0
#: A sample with more negative values than this is not on a scale that needs a log.
MOST_NEGATIVE = 2


def soft_spread(sd: Array, blocks: Array | None) -> Array:
    """(sd + 3·median sd of the gene's block) / 4, and zero for a constant gene.

    A gene's own deviation grows with the mix of classes and with the platform's noise, so it says
    little about the gene's unit.
    """
    return (sd > 0) * (sd + SOFTENING * typical_spread(sd, blocks)) / (1 + SOFTENING)


def typical_spread(sd: Array, blocks: Array | None) -> Array:
    """For each gene, the median deviation of those in its block that vary."""
    blocks = np.zeros(len(sd), int) if blocks is None else blocks
    typical = np.zeros(len(sd))
    for block in np.unique(blocks[sd > 0]):
        typical[blocks == block] = np.median(sd[(blocks == block) & (sd > 0)])
    return typical


def source_columns(parts: list[Block], own: Preparation) -> Array:
    """Where each kept gene of these blocks is among the genes of `own`, or −1."""
    starts = np.cumsum([0, *(len(part.kept) for part in own.parts)])
    theirs = {part.name: (part, start) for part, start in zip(own.parts, starts, strict=False)}
    found = []
    for part in parts:
        if part.name in theirs:
            other, start = theirs[part.name]
            place = positions(part.genes, other.genes)
            found.append(np.where(place >= 0, start + place, -1))
        else:
            found.append(np.full(len(part.kept), -1))
    return np.concatenate(found)


@dataclass(frozen=True, eq=False)
class Platform:
    """How one cohort's numbers become the model's.

    Attributes
    ----------
    preparation : learned on this cohort alone.
    source : for each of the model's genes, its place in that preparation, or −1.
    multiplier : the model's spread over the cohort's; zero for a gene that it does not measure.
    n_samples : how many samples it was learned from.
    """

    name: str
    preparation: Preparation
    source: Array
    multiplier: Array
    n_samples: int

    @classmethod
    def onto(
        cls, name: str, own: Preparation, n_samples: int, parts: list[Block], spread: Array
    ) -> "Platform":
        """The platform that gives the genes of `parts` this spread."""
        source = source_columns(parts, own)
        own_spread = np.append(soft_spread(own.sd, own.block_codes), 0.0)[source]
        return cls(name, own, source, divide_or_zero(spread, own_spread), n_samples)

    @property
    def measured(self) -> Array:
        """Which of the model's genes it measures."""
        return self.multiplier > 0

    def aligned(self, own: Prepared, mean: Array, block_names: list[str]) -> Prepared:
        """Samples from its own preparation, in the model's genes and units."""
        X = np.empty((len(own.X), len(mean)), own.X.dtype)
        for genes in gene_blocks(*X.shape):
            source = self.source[genes]
            deviations = own.X[:, source] - self.preparation.mean[source]
            X[:, genes] = mean[genes] + deviations * self.multiplier[genes]
        gaps = None if own.gaps is None else own.gaps[:, self.source]
        if (self.source < 0).any():
            gaps = np.broadcast_to(False if gaps is None else gaps, X.shape) | (self.source < 0)

        place = np.full(own.X.shape[1], -1)
        place[self.source[self.measured]] = np.flatnonzero(self.measured)
        rows, columns = own.wild_cells[0], place[own.wild_cells[1]]
        rows, columns = rows[columns >= 0], columns[columns >= 0]
        return replace(
            own,
            X=X,
            gaps=gaps,
            absent=own.absent[self.source] & self.measured,
            absent_blocks=own.absent_blocks.reindex(columns=block_names, fill_value=False),
            wild=np.bincount(rows, minlength=len(X)) > 0,
            wild_cells=(rows, columns),
        )

    def could_measure(self, matrix: Matrix) -> Array:
        """Which samples have numbers and blocks that this platform can take at all."""
        blocks = matrix.split()
        parts = self.preparation.parts
        if not any(part.name in blocks for part in parts):
            return np.zeros(len(matrix.samples), bool)
        negatives = np.zeros(len(matrix.samples), int)
        for part in parts:
            if part.name in blocks and part.scale not in ("logged", "as_is"):
                negatives += (blocks[part.name].values < 0).sum(axis=1)
        return negatives <= MOST_NEGATIVE


@dataclass(frozen=True, eq=False)
class PreparedInCohorts(Prepared):
    """`cohorts` has the name of the platform that each sample was aligned by."""

    cohorts: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class AlignedPreparation(Preparation):
    """The preparation of a model that was fitted to several cohorts, or adapted to one.

    `parts` only name the genes. `mean`, `sd` and `novelty` are of the aligned training samples.
    """

    platforms: list[Platform]

    @classmethod
    def around(cls, model: Preparation, platforms: list[Platform]) -> "AlignedPreparation":
        """The model's genes and units, reached through these platforms."""
        shared = {field.name: getattr(model, field.name) for field in fields(Preparation)}
        return cls(**shared, platforms=platforms)

    @property
    def cohort_names(self) -> list[str]:
        return [platform.name for platform in self.platforms]

    def platform(self, name: Any) -> Platform:
        if str(name) not in self.cohort_names:
            raise ValueError(
                f"The model has no cohort {str(name)!r}. {hint(str(name), self.cohort_names)}"
            )
        return self.platforms[self.cohort_names.index(str(name))]

    def apply(
        self,
        matrix: Matrix,
        owner: str = "the model",
        cohorts: Array | None = None,
        candidates: list[str] | None = None,
    ) -> PreparedInCohorts:
        """Align each sample by the platform that `cohorts` names, or else by the nearest one.

        Only the platforms in `candidates`, by default all, can be the nearest.
        """
        n_samples = len(matrix.samples)
        stated = np.full(n_samples, None) if cohorts is None else np.asarray(cohorts, dtype=object)
        unstated = ~pd.Index(stated).isin(self.cohort_names)
        open_to = [each for each in self.platforms if each.name in (candidates or [each.name])]
        possible = {each.name: unstated & each.could_measure(matrix) for each in open_to}
        # A sample that no platform can take goes to the first, which says what is wrong.
        possible[open_to[0].name] |= unstated & ~np.any(list(possible.values()), axis=0)

        pieces = []
        for platform in self.platforms:
            rows = np.flatnonzero((stated == platform.name) | possible.get(platform.name, False))
            if rows.size:
                samples = matrix if len(rows) == n_samples else matrix.take(rows)
                own = platform.preparation.apply(samples, owner)
                pieces.append((platform, rows, platform.aligned(own, self.mean, self.block_names)))
        return nearest_of(pieces, n_samples)


def nearest_of(pieces: list[tuple[Platform, Array, Prepared]], n: int) -> PreparedInCohorts:
    """Each of n samples as the platform that finds it least distant made it.

    A piece is a platform, the rows that it was given, and what it made of them.
    """
    distances = np.full((len(pieces), n), np.nan)
    for k, (_, rows, prepared) in enumerate(pieces):
        distances[k, rows] = np.minimum(prepared.distance, np.finfo(float).max)
    chosen = np.nanargmin(distances, axis=0)
    names = np.array([platform.name for platform, _, _ in pieces], dtype=object)
    first = pieces[0][2]
    if len(pieces) == 1:
        return PreparedInCohorts(**vars(first), cohorts=names[chosen])

    X = np.empty((n, first.X.shape[1]), first.X.dtype)
    gaps, sizes = np.zeros(X.shape, bool), np.full(n, np.nan)
    distance, departure = np.empty((2, n))
    absent, absent_blocks = np.zeros(X.shape[1], bool), np.zeros((n, first.absent_blocks.shape[1]))
    wild = []
    for k, (_, rows, prepared) in enumerate(pieces):
        won = chosen[rows] == k
        X[rows[won]], distance[rows[won]] = prepared.X[won], prepared.distance[won]
        departure[rows[won]] = prepared.departure[won]
        absent_blocks[rows[won]] = prepared.absent_blocks.to_numpy()[won]
        absent |= prepared.absent & won.any()
        if prepared.gaps is not None:
            gaps[rows[won]] = prepared.gaps[won]
        if prepared.library_sizes is not None:
            sizes[rows[won]] = prepared.library_sizes[won]
        wild_rows, wild_columns = prepared.wild_cells
        wild.append(np.array([rows[wild_rows], wild_columns])[:, won[wild_rows]])
    wild_rows, wild_columns = np.hstack(wild)
    return PreparedInCohorts(
        X=X,
        gaps=gaps if gaps.any() else None,
        library_sizes=None if np.isnan(sizes).any() else sizes,
        absent=absent,
        absent_blocks=pd.DataFrame(absent_blocks > 0, columns=first.absent_blocks.columns),
        wild=np.bincount(wild_rows, minlength=n) > 0,
        wild_cells=(wild_rows, wild_columns),
        distance=distance,
        departure=departure,
        cohorts=names[chosen],
    )
