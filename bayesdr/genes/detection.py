"""Is any gene related to y? The higher-criticism global test, plain or whitened."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv

from bayesdr._util.arrays import Array, gene_blocks, squares
from bayesdr.genes.design import Design, build_design
from bayesdr.genes.factors import FactorModel, fit_factors, training_genes
from bayesdr.reduction import screening
from bayesdr.samples.splits import permutation
from bayesdr.study.study import as_study

TABLE_SIZE = 4096


@dataclass(frozen=True)
class HigherCriticism:
    """The statistic, and the chance of one as large if no gene is related to y."""

    statistic: float
    pvalue: float
    n_permutations: int


def higher_criticism(
    X: Any,
    y: Any,
    whiten: bool = False,
    covariates: Any = None,
    groups: Any = None,
    n_permutations: int = 999,
    random_state: int | np.random.Generator | None = 0,
) -> HigherCriticism:
    """Test whether any gene is related to y, by Donoho and Jin's higher criticism.

    Parameters
    ----------
    X : samples × genes.
    y : classes, a continuous response, or survival times with events.
    whiten : first remove the correlation between genes with a factor model (Hall and Jin). This
        finds rare, weak effects that the correlation hides.
    covariates : adjusted for.
    groups : replicates count once, and matched pairs are compared inside the pair.
    n_permutations : the smallest possible p-value is 1 / (n_permutations + 1).

    Returns
    -------
    HigherCriticism
        With `statistic` and `pvalue`.

    Examples
    --------
    >>> X, y = bdr.datasets.load_leukemia()
    >>> bdr.genes.higher_criticism(X, y, n_permutations=99).pvalue
    0.01

    References
    ----------
    Donoho and Jin (2004). Higher criticism for detecting sparse heterogeneous mixtures. Annals of
    Statistics 32, 962–994.
    Hall and Jin (2010). Innovated higher criticism for detecting sparse signals in correlated
    noise. Annals of Statistics 38, 1686–1732.
    """
    if n_permutations < 1:
        raise ValueError(f"n_permutations must be at least 1, not {n_permutations}.")
    study = as_study(X, y, covariates, groups)
    design = build_design(study.target)
    n_units, rank = design.response.shape
    # The factors are learned without y, so that one model serves every permutation.
    factors = FactorModel(np.empty((n_units, 0)), np.empty(0), design.df + rank)
    if whiten:
        training = design.adjusted(design.averaged(study.X[:, training_genes(*study.X.shape)]))
        factors = fit_factors(training, factors.df)
    genes = _standardised(study.X, design, factors)
    if not genes.size:
        raise ValueError("No gene varies, once covariates and groups are allowed for.")

    rng, units = np.random.default_rng(random_state), study.target.take(design.first)
    orders = np.array(
        [np.arange(n_units), *(permutation(units, rng) for _ in range(n_permutations))]
    )
    # A table of the F test stands in for millions of incomplete beta functions.
    pvalues = np.geomspace(0.5 / genes.shape[1], 1, TABLE_SIZE)
    unexplained = betaincinv(design.df / 2, rank / 2, pvalues)
    values = np.concatenate(
        [
            screening.higher_criticism(
                np.interp(_unexplained(genes, design, factors, orders[batch]), unexplained, pvalues)
            )
            for batch in gene_blocks(rank * max(genes.shape), len(orders))
        ]
    )
    return HigherCriticism(
        float(values[0]), float(np.mean(values >= values[0] - 1e-8)), n_permutations
    )


def _standardised(X: Array, design: Design, factors: FactorModel) -> Array:
    """The adjusted genes that vary, each of unit length once whitened."""
    out, count = np.empty((len(design.first), X.shape[1]), order="F"), 0
    for block in gene_blocks(*X.shape):
        values = design.adjusted(design.averaged(X[:, block]))
        values = values[:, values.any(axis=0)]
        length = np.sqrt(factors.uniqueness(values) * factors.df)
        out[:, count : count + len(length)] = values / length
        count += len(length)
    return out[:, :count]


def _unexplained(genes: Array, design: Design, factors: FactorModel, orders: Array) -> Array:
    """For each order of the response, the genes' sorted within / (within + between)."""
    directions, excess = [], []
    for order in orders:
        basis = design.response[order]
        basis -= design.covariates @ (design.covariates.T @ basis)
        # Generalised least squares, which is the regression of the whitened genes.
        weighted = factors.specific(basis)
        values, vectors = np.linalg.eigh(basis.T @ weighted)
        values = values.clip(1e-12)
        directions.append((weighted @ vectors / np.sqrt(values)).T)
        # A response that follows the factors more closely than chance allows is signal too.
        width = factors.precision.mean() * squares(basis).sum() / values.sum()
        excess.append(max(width / factors.slack, 1))
    scores = (np.concatenate(directions) @ genes).reshape(len(orders), -1, genes.shape[1])
    between = np.minimum((scores**2).sum(axis=1), 1)
    return np.sort((1 - between) / (1 + between * (np.array(excess)[:, None] - 1)), axis=1)
