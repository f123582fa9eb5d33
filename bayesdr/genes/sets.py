"""Gene sets: how far each set's genes shift with y, beyond the shift of the other genes.

Each sample gets a score for each set: the mean of the set's standardised genes, less that of the
others. The scores are then treated as genes are, with the genes' factors and links. A score's own
variance between samples holds whatever correlation its genes have.
"""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayesdr._util.arrays import Array, squares
from bayesdr._util.intervals import check_probability
from bayesdr._util.linalg import divide_or_zero
from bayesdr.genes.design import Design
from bayesdr.genes.effects import posteriors
from bayesdr.genes.posterior import Effects, select
from bayesdr.genes.regression import GeneFits, Regression
from bayesdr.genes.set_files import read_gene_sets
from bayesdr.genes.set_matching import Membership, match_sets
from bayesdr.genes.statistics import learn_shared, summarise
from bayesdr.genes.table import GeneScores
from bayesdr.samples.target import Target

#: Imaginary sets with no shift, for each real one. Sets overlap, and so are lucky together.
DOUBT = 0.1
LEADING = 8


def score_sets(
    sets: Mapping[Any, Iterable[Any]] | str | PathLike[str],
    scores: GeneScores,
    X: Array,
    target: Target,
    gaps: Array | None = None,
    library_sizes: Array | None = None,
    annotation: Any = None,
    prob: float = 0.9,
    fdr: float = 0.1,
) -> pd.DataFrame:
    """A row for each set that has any of the genes, clearest first.

    `sets` may be the path of a GMT file. The result's ``attrs["matched"]`` says how many genes
    matched, and how.
    """
    check_probability(prob)
    check_probability(fdr, "fdr")
    sets = read_gene_sets(sets) if isinstance(sets, str | PathLike) else sets
    membership = match_sets(
        sets, scores.genes if scores.names is None else scores.names, annotation
    )
    weights, genes = membership.weights, np.arange(len(scores.genes))
    if scores.blocks is not None:
        blocks = np.asarray(scores.blocks)
        genes = np.flatnonzero(np.isin(blocks, blocks[weights.indices]))
    effects = set_effects(Regression(X, target, genes, gaps, library_sizes), weights[:, genes])

    contrast, lfsr = effects.overall()
    own = contrast, np.arange(len(contrast))
    selected, (lower, upper) = select(lfsr, fdr), effects.interval(prob)
    relevance = scores.resamples.mean_relevance
    table = pd.DataFrame(
        {
            "size": np.rint(weights.sum(axis=1)).astype(int),
            "effect": effects.mean[own],
            "effect_lower": lower[own],
            "effect_upper": upper[own],
            "lfsr": lfsr,
            "selected": selected,
            "relevance": divide_or_zero((weights > 0) @ relevance, relevance.sum()),
            "leading_genes": _leading(membership, scores.effects, contrast, effects.mean[own]),
            "contrast": np.array(scores.contrasts)[contrast],
        },
        membership.sets,
    )
    clarity = divide_or_zero(np.abs(effects.mean), effects.spread)[own]
    table = table.iloc[np.lexsort([-clarity, lfsr.round(3), ~selected])]
    table.attrs["matched"] = membership.sentence
    return table


def set_effects(regression: Regression, weights: sparse.csr_array) -> Effects:
    """The posterior of each set's shift, in standard deviations of a gene.

    `weights` is sets × the regression's genes. Where genes differ in their effects, a set of m
    genes drawn at random from p would shift by chance, with the effects' variance times
    1/m + 1/(p − m). That is added to the shift's error, so such sets are not selected.
    """
    design, genes = regression.design, np.arange(len(regression.genes))
    shared = learn_shared(regression.fit(regression.training), design)
    n_contrasts = len(design.lengths)
    # The last row stands for all genes. Sums have a row for each contrast, then for each unit.
    weights = sparse.vstack([weights, np.ones((1, len(genes)))], format="csc")
    counts, excess = np.zeros(weights.shape[0]), np.zeros(n_contrasts)
    sums = np.zeros((n_contrasts + len(design.first), weights.shape[0]))
    for part in regression.parts(len(genes)):
        estimate, residuals = _standardised(regression.fit(genes[part]), design)
        counts += weights[:, part] @ (estimate.any(axis=0) | residuals.any(axis=0))
        sums += np.vstack([estimate, residuals]) @ weights[:, part].T
        excess += (estimate**2 - squares(residuals) / design.df).sum(axis=1)

    size, n_genes = counts[:-1], counts[-1]
    per_member = divide_or_zero(1, size)
    per_other = divide_or_zero(size > 0, (n_genes - size).round(6))
    scores = sums[:, :-1] * per_member - (sums[:, -1:] - sums[:, :-1]) * per_other
    estimate, residuals = np.split(scores, [n_contrasts])
    mean_square, mean = divide_or_zero(np.array([excess, sums[:n_contrasts, -1]]), n_genes)
    by_chance = np.outer(np.maximum(mean_square - mean**2, 0), per_member + per_other)

    ones = np.ones(len(size))
    to_effect = np.outer(design.lengths, ones)
    fits = GeneFits(estimate, to_effect, ones, residuals, design.df * ones, ones == 0)
    statistics = summarise(fits, shared)
    null, center, spread = posteriors(statistics, shared, DOUBT, by_chance)
    return Effects(null, center, spread, np.sqrt(statistics.total))


def _standardised(fits: GeneFits, design: Design) -> tuple[Array, Array]:
    """Estimates and residuals over each gene's deviation in all samples, whatever their y."""
    rank = design.response.shape[1]
    total = squares(fits.residuals) + rank * (fits.estimate**2).mean(axis=0)
    sd = np.sqrt(total / (design.df + rank))
    return divide_or_zero(fits.estimate, sd), divide_or_zero(fits.residuals, sd)


def _leading(membership: Membership, genes: Effects, contrast: Array, shift: Array) -> list[str]:
    """For each set, the members that move most clearly in its direction."""
    clarity, weights, texts = divide_or_zero(genes.mean, genes.spread), membership.weights, []
    for row, members in enumerate(np.split(weights.indices, weights.indptr[1:-1])):
        score = np.sign(shift[row]) * clarity[contrast[row], members]
        ordered = members[np.argsort(-score, kind="stable")][: np.sum(score > 0)]
        symbols = dict.fromkeys(membership.symbols[gene] for gene in ordered)
        texts.append(", ".join(list(symbols)[:LEADING]))
    return texts
