"""How many directions: tests on the sums of the tail eigenvalues of the SIR matrix.

Both take orthonormal bases: `components` of stage 1's scores and `basis` of the centred slice
indicators. The SIR eigenvalues are then the squared singular values of components′·basis.
"""

import math
from itertools import islice

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr._util.linalg import ColumnSpace, regress_out
from bayesdr.samples.splits import permutations
from bayesdr.samples.target import Target


def chi_squared_tests(
    components: Array, basis: Array, target: Target
) -> tuple[Array, Array, Array]:
    """For d = 0, 1, …: T × the tail sum, its degrees of freedom, and the asymptotic p-value.

    Replicates count once, and each covariate takes one off T.
    """
    from scipy.special import chdtrc

    root_weights = np.sqrt(target.weights)[:, None]
    components, basis = (
        np.linalg.qr(regress_out(root_weights * part, root_weights * target.design)[0])[0]
        for part in (components, basis)
    )
    eigenvalues = np.linalg.svd(components.T @ basis, compute_uv=False) ** 2
    size = target.weights.sum() - target.covariates.shape[1]
    statistic = size * eigenvalues[::-1].cumsum()[::-1]
    d = np.arange(len(eigenvalues))
    dof = (components.shape[1] - d) * (basis.shape[1] - d)
    return statistic, dof, chdtrc(dof, statistic)


def shuffles(target: Target, count: int, seed: int | None) -> Array:
    """`count` permutations of the rows that keep groups together, one to a row."""
    rng = np.random.default_rng(seed)
    return np.array(list(islice(permutations(target, rng), count)))


def permutation_pvalue(
    components: Array, basis: Array, d: int, orders: Array, design: Array
) -> float:
    """Test that d directions suffice: keep the first d beside y, and permute the others."""
    turn, values, _ = np.linalg.svd(components.T @ basis)
    kept, rest = np.hsplit(components @ turn, [d])
    fixed, covariates = np.hstack([kept, basis]), ColumnSpace(design)
    tails = []
    for batch in np.array_split(orders, math.ceil(len(orders) / 50)):
        # Moved rows are no longer free of the covariates, and unequal groups repeat and drop some.
        moved = covariates.residuals(fixed[batch])
        moved[..., d:] = np.linalg.qr(moved[..., d:])[0]
        # Project the slices on the rest, then on what the kept directions add to the rest.
        on_rest = rest.T @ moved
        added = moved[..., :d] - rest @ on_rest[..., :d]
        cross = np.concatenate([on_rest[..., d:], np.linalg.qr(added)[0].mT @ moved[..., d:]], 1)
        tails.append(np.square(np.linalg.svd(cross, compute_uv=False)[:, d:]).sum(axis=1))
    exceed = np.sum(np.concatenate(tails) >= np.square(values[d:]).sum() * (1 - 1e-9))
    return float((1 + exceed) / (1 + len(orders)))
