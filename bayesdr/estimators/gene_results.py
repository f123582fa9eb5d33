"""What a fitted estimator says about its genes: the signal test, gene scores and set scores."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesdr._util.intervals import IntervalKind, check_probability
from bayesdr._util.spelling import listed
from bayesdr.estimators import inference, tables
from bayesdr.estimators.fit import Fit
from bayesdr.estimators.fitted import Fitted
from bayesdr.genes.annotation import annotated
from bayesdr.genes.table import GeneScores, Order
from bayesdr.preparation.gene_names import positions


class GeneResults:
    """The estimators' methods about genes. `BayesDR` supplies the state that is declared here."""

    n_jobs: int | None
    fits_: list[Fit]
    _cache: dict[str, Any]

    @property
    def _fitted(self) -> Fitted:
        raise NotImplementedError

    def signal_test(self, n_permutations: int | None = None) -> Any:
        """Do the genes predict y, beyond any covariates?

        y is permuted, by default 199 times. A design that allows no more gets the exact test.

        Returns
        -------
        A result with `.pvalue`; with several responses, a dict of them.

        Examples
        --------
        >>> model.signal_test().pvalue
        0.005
        """
        fitted = self._fitted
        return fitted.by_name([fit.signal_test(n_permutations, self.n_jobs) for fit in fitted.fits])

    def _gene_scores(self) -> list[GeneScores]:
        fitted = self._fitted
        if "genes" not in self._cache:
            self._cache["genes"] = tables.gene_scores(fitted, self.n_jobs)
        return self._cache["genes"]

    def gene_scores(
        self,
        prob: float = 0.9,
        fdr: float = 0.1,
        *,
        top: int = 50,
        kind: IntervalKind = "eti",
        by_class: bool = False,
        order: Order = "relevance",
        annotation: pd.DataFrame | pd.Series | None = None,
    ) -> pd.DataFrame:
        """How each gene moves with y, and how much the model leans on it.

        Parameters
        ----------
        prob, kind : the intervals' probability, and "eti" (equal-tailed) or "hdi".
        fdr : the expected share of false signs among the `selected` genes.
        top : `p_top` is the probability of being among this many most relevant genes.
        by_class : one row for each gene and class, in place of each gene's strongest class.
        order : "relevance" leads with the genes that the model uses most; "effect" with those that
            differ, clear and large effects first.
        annotation : columns to carry along, indexed by gene.

        Returns
        -------
        A table by gene: relevance, rank, effect and coefficient with intervals, `p_top`, `lfsr`
        and `selected`.

        Examples
        --------
        >>> model.gene_scores(fdr=0.05).query("selected")
        """
        check_probability(prob)
        check_probability(fdr, "fdr")
        each = [
            scores.table(prob, fdr, top, kind, by_class, order) for scores in self._gene_scores()
        ]
        table = self._fitted.one_table(each)
        return table if annotation is None else annotated(table, annotation)

    def set_scores(
        self, sets: Any, annotation: Any = None, prob: float = 0.9, fdr: float = 0.1
    ) -> pd.DataFrame:
        """How each gene set moves with y, at an error rate that allows for correlation.

        Parameters
        ----------
        sets : a dict from each set's name to its genes, or the path of a GMT file.
        annotation : a table indexed by gene, through whose symbols the sets are matched.
        prob, fdr : as in `gene_scores`.

        Returns
        -------
        A table by set, clearest first: `size`, `effect` with its interval, `lfsr`, `selected`, its
        share of the model's `relevance`, and `leading_genes`. ``attrs["matched"]`` says how many
        genes matched.

        Examples
        --------
        >>> model.set_scores(bdr.read_gene_sets("hallmark.gmt")).query("selected")
        """
        return tables.set_table(self._fitted, self._gene_scores(), sets, annotation, prob, fdr)

    def gene_posterior(
        self, genes: Iterable[Any] | None = None, top: int | None = 50
    ) -> xr.DataTree:
        """The draws behind `gene_scores`, for the named genes, the `top` ones, or all (None).

        Examples
        --------
        >>> az.plot_forest(model.gene_posterior(top=10), var_names="effect")
        """
        scores = self._gene_scores()
        if genes is None:
            chosen = pd.unique(np.column_stack([s.order[:top] for s in scores]).ravel())
        else:
            names = pd.Index([genes] if isinstance(genes, str) else list(genes))
            chosen = positions(names, scores[0].genes)
            if (chosen < 0).any():
                raise ValueError(f"The model has no gene {listed(names[chosen < 0])}.")
        rng = np.random.default_rng([self.fits_[0].seed, 3])
        draws = inference.by_response(self._fitted, [s.draws(chosen, rng) for s in scores])
        return xr.DataTree.from_dict({"posterior": draws})
