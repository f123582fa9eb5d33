"""Covariates, batches and cohorts that go with the response."""

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed
from bayesdr.preparation.cohorts_folds import varied_cohorts
from bayesdr.samples.target import Target
from bayesdr.study.association import association, indicators
from bayesdr.study.covariates import Covariate, encode

#: Gaps in a covariate are filled if that moves no gene's z statistic by more than this.
TOLERATED_BIAS = 0.2
#: A batch that explains less of y than this is not worth a word.
NOTABLE_SHARE = 0.1
MOST_LEVELS = 300


def check_confounding(covariates: list[Covariate], table: pd.DataFrame, target: Target) -> None:
    """Refuse covariates that determine y, since no gene could be told apart from them."""
    if not covariates:
        return
    if np.linalg.matrix_rank(target.design) > len(target) - 4:
        raise ValueError(
            f"The covariates take {target.covariates.shape[1]} columns, too many for "
            f"{len(target)} samples."
        )
    y = target.columns - target.columns.mean(axis=0)
    for chosen in [*([covariate] for covariate in covariates), covariates]:
        Z = encode(chosen, table)
        known = table[[c.name for c in chosen]].notna().all(axis=1).to_numpy()
        known = known if known.sum() > max(len(known) / 2, Z.shape[1] + 3) else slice(None)
        design = np.column_stack([np.ones(len(Z)), Z])[known]
        left = y[known] - design @ np.linalg.lstsq(design, y[known])[0]
        if np.any(left.var(axis=0) < 1e-12 * y[known].var(axis=0)):
            raise ValueError(
                f"Covariate {listed(c.name for c in chosen)} is fully confounded with y: it "
                "determines the response, so the genes' part cannot be separated from its own. "
                "Leave it out, knowing that any gene signal may then be due to it."
            )


def check_cohorts(target: Target) -> None:
    """Refuse cohorts that determine y."""
    if np.ptp(target.cohorts) > 0 and not varied_cohorts(target).any():
        raise ValueError(
            "The cohorts are fully confounded with y: it varies in none of them, so a gene's link "
            "to the response cannot be told from a difference between the cohorts."
        )


def share_explained(labels: pd.Series, y: Array, groups: Array) -> float:
    """The share of y's variance that these labels explain; zero unless it is clear and notable."""
    codes = labels.factorize()[0]
    repeats = pd.DataFrame(np.column_stack([groups, codes, y])).duplicated().to_numpy()
    rows = (codes >= 0) & ~repeats
    if codes.max() >= MOST_LEVELS or not rows.any():
        return 0.0
    found = association(y[rows], indicators(codes[rows]))
    if found is None or not found.is_clear():
        return 0.0
    share = found.share()
    return share if share >= NOTABLE_SHARE else 0.0


def gaps_confound(design: Array, gaps: Array, genes: Array, y: Array) -> bool:
    """Whether filling a covariate's gaps with its average would make genes seem to follow y.

    The covariate's effects stay in the share m of samples that lack it. If they are f² times the
    noise in a gene and g² times that in y, the two are left with a correlation of at most
    m·f·g / √((1 + m·f²)(1 + m·g²)), and √n times that is the bias of the gene's z statistic.
    The samples with gaps may also be a batch of their own, which nothing would adjust for.
    """
    known, share = ~gaps, gaps.mean()
    in_genes, in_y = (association(values[known], design[known]) for values in (genes, y))
    if in_genes is not None and in_y is not None and in_genes.is_clear(level=0.02):
        # Each part of the covariate's effect that is left, as a correlation.
        left = [share * found.size() / (1 + share * found.size()) for found in (in_genes, in_y)]
        if np.sqrt(len(gaps) * left[0] * left[1]) > TOLERATED_BIAS:
            return True
    as_batch = [association(values, gaps[:, None].astype(float)) for values in (genes, y)]
    return all(found is not None and found.is_clear() for found in as_batch)
