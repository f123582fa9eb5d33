"""What the three estimators give once fitted: predictions and gene scores, with labels."""

from collections.abc import Callable, Iterable
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bayesdr._util.arrays import Array
from bayesdr._util.intervals import IntervalKind, check_probability
from bayesdr._util.spelling import listed
from bayesdr.estimators import inference
from bayesdr.estimators.model import Model
from bayesdr.estimators.new_samples import NewSamples, new_covariates, new_samples
from bayesdr.genes.table import GeneScores, annotated
from bayesdr.glm.predictive import Predictive
from bayesdr.preparation.gene_names import positions
from bayesdr.preparation.inputs import as_matrix
from bayesdr.reduction.signal import SignalTest
from bayesdr.study.study import Aligned, align

if TYPE_CHECKING:
    from bayesdr.evaluation.signature import Signature
    from bayesdr.report.summary import Summary

#: Summarises the predictive distribution of some samples, one row each.
type Describe = Callable[[Predictive], pd.DataFrame]


class BayesDR(TransformerMixin, Model):
    """The base of the classifier, the regressor and the survival model."""

    #: Whether `predict_summary` needs the half-sample reductions.
    _spread: ClassVar[bool] = True

    def _describe(self, prob: float) -> Describe:
        raise NotImplementedError

    def _table(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        joined = self._per_response(tables)
        return joined if len(tables) == 1 else pd.concat(joined, names=["response"])

    def _new(self, X: Any, covariates: Any, warn: bool = True) -> NewSamples:
        fits, fill = self._fits, self.missing_genes == "fill"
        return new_samples(X, covariates, self.encoding_, fits, fill, type(self).__name__, warn)

    def _labelled(self, X: Any, y: Any, covariates: Any) -> Aligned:
        """New samples with their response, to be scored."""
        check_is_fitted(self)
        matrix = as_matrix(X)
        return align(matrix, y, new_covariates(covariates, matrix, self.encoding_), kind=self.kind)

    def _rows(
        self, new: NewSamples, summarise: Callable[[Predictive], Any], spread: bool = False
    ) -> list[list[Any]]:
        """For each response, the summaries of the new samples, a chunk of rows at a time."""
        for fit in self.fits_ if spread else []:
            fit.resampled(self.n_jobs)
        return [
            [summarise(fit.predictive(*chunk, spread)) for chunk in new.chunks()]
            for fit in self.fits_
        ]

    def _array(self, X: Any, covariates: Any, summarise: Callable[[Predictive], Array]) -> Array:
        parts = [np.concatenate(rows) for rows in self._rows(self._new(X, covariates), summarise)]
        return parts[0] if len(parts) == 1 else np.stack(parts, axis=-1)

    def transform(self, X: Any, covariates: Any = None) -> Array:
        """The terms F that γ multiplies, samples × terms."""
        new = self._new(X, covariates)
        terms = [fit.terms(fit.reduction.projection(new.X, new.covariates)) for fit in self.fits_]
        return np.hstack([part.reshape(len(new.X), -1) for part in terms])

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """A name for each column of `transform`."""
        fits, response, names = self._fits, self.encoding_.response, []
        for fit, name in zip(fits, response.names, strict=True):
            tags = response.levels if fit.terms.centre.ndim > 1 else [name] * (len(fits) > 1)
            suffixes = [f" [{tag}]" for tag in tags] or [""]
            names += [term + suffix for term in fit.terms.names for suffix in suffixes]
        return np.array(names, dtype=object)

    def predict_summary(
        self, X: Any, prob: float = 0.9, covariates: Any = None, **options: Any
    ) -> pd.DataFrame:
        """Each sample's prediction with its interval, and whether the sample is `unusual`.

        A sample is unusual if its `distance` from the training samples is above 1.
        """
        check_probability(prob)
        new = self._new(X, covariates, warn=False)
        tables = []
        for rows in self._rows(new, self._describe(prob, **options), self._spread):
            table = pd.concat(rows).set_axis(new.samples)
            if "uncertain" in table:
                table["uncertain"] |= new.unusual
            tables.append(table.assign(unusual=new.unusual, distance=new.distance))
        return self._table(tables)

    def fitted_summary(self, prob: float = 0.9, **options: Any) -> pd.DataFrame:
        """As `predict_summary`, for the training samples, each predicted without its own y."""
        if not self.crossfit:
            raise ValueError(
                "With crossfit=False there are no out-of-fold predictions. Use cross_validate, "
                "or apparent_summary() for the fitted values."
            )
        for fit in self._fits if self._spread else []:
            fit.resampled(self.n_jobs)
        return self._on_training([fit.held_out(self._spread) for fit in self._fits], prob, options)

    def apparent_summary(self, prob: float = 0.9, **options: Any) -> pd.DataFrame:
        """Fitted values of the training samples. They have seen y, so they flatter the model."""
        predictives = [
            fit.predictive(fit.trained().X, fit.trained().target.covariates, self._spread)
            for fit in self._fits
        ]
        table = self._on_training(predictives, prob, options)
        if self.kind == "classes":
            table["error"] = table["prediction"] != table["observed"]
        guesses = table.columns.intersection(["prediction", "probability", "error"])
        return table.rename(columns={name: f"apparent_{name}" for name in guesses})

    def _on_training(
        self, predictives: list[Predictive], prob: float, options: dict[str, Any]
    ) -> pd.DataFrame:
        check_probability(prob)
        y, describe = self.training_data().y, self._describe(prob, **options)
        tables = []
        for k, (predictive, fit) in enumerate(zip(predictives, self.fits_, strict=True)):
            target = fit.trained().target
            if self.kind == "survival":
                seen = {"time": target.y, "event": target.event}
            else:
                seen = {"observed": y.iloc[:, k].to_numpy() if target.n_classes else target.y}
            tables.append(describe(predictive).assign(**seen).set_axis(y.index))
        return self._table(tables)

    def posterior_predictive(self, X: Any, covariates: Any = None) -> xr.DataArray:
        """Draws of y, as (chain, draw, sample). Classes are coded as in the attribute `classes`."""
        return inference.predictive_draws(self, self._new(X, covariates))

    def signal_test(self, n_permutations: int | None = None) -> Any:
        """Do the genes predict y, beyond any covariates? The result has `.pvalue`.

        y is permuted through the cross-fitted reduction, by default up to 199 times. With several
        responses the result is a dict.
        """
        tests: list[SignalTest] = [
            fit.signal_test(n_permutations, self.n_jobs) for fit in self._fits
        ]
        return self._per_response(tests)

    def _gene_scores(self) -> list[GeneScores]:
        if not self.uses_genes:
            raise ValueError("This model uses no genes, so it has no gene scores.")
        return [
            GeneScores(
                self.encoding_.preparation.genes,
                self.encoding_.response.contrasts(k),
                fit.coefficients(),
                fit.resampled(self.n_jobs),
                fit.gene_effects(),
            )
            for k, fit in enumerate(self.fits_)
        ]

    def gene_scores(
        self,
        prob: float = 0.9,
        fdr: float = 0.1,
        *,
        top: int = 50,
        kind: IntervalKind = "eti",
        by_class: bool = False,
        annotation: pd.DataFrame | pd.Series | None = None,
    ) -> pd.DataFrame:
        """Relevance, rank, effect and coefficient with intervals, most relevant gene first.

        Parameters
        ----------
        prob, kind : the intervals' probability, and "eti" (equal-tailed) or "hdi".
        fdr : the expected share of false signs among the `selected` genes.
        top : `p_top` is the probability of being among this many most relevant genes.
        by_class : one row for each gene and class, in place of each gene's strongest class.
        annotation : columns to carry along, indexed by gene.
        """
        check_probability(prob)
        check_probability(fdr, "fdr")
        table = self._table([s.table(prob, fdr, top, kind, by_class) for s in self._gene_scores()])
        return table if annotation is None else annotated(table, annotation)

    def gene_posterior(
        self, genes: Iterable[Any] | None = None, top: int | None = 50
    ) -> xr.DataTree:
        """The draws behind `gene_scores`, for the named genes, the `top` ones, or all (None)."""
        scores = self._gene_scores()
        if genes is None:
            chosen = pd.unique(np.column_stack([s.order[:top] for s in scores]).ravel())
        else:
            names = pd.Index([genes] if isinstance(genes, str) else list(genes))
            chosen = positions(names, scores[0].genes)
            if (chosen < 0).any():
                raise ValueError(f"The model has no gene {listed(names[chosen < 0])}.")
        rng = np.random.default_rng([self.fits_[0].seed, 3])
        draws = inference.by_response(self, [s.draws(chosen, rng) for s in scores])
        return xr.DataTree.from_dict({"posterior": draws})

    def signature(self, **options: Any) -> "Signature":
        """The smallest panel of top genes that predicts as well; see `evaluation.signature`."""
        from bayesdr.evaluation.signature import signature

        return signature(self, **options)

    def summary(self, **options: Any) -> "Summary":
        """What was fitted, how well it predicts unseen samples, and the top genes, as text."""
        from bayesdr.report.summary import summary

        return summary(self, **options)

    def report(self, path: str | PathLike[str], **options: Any) -> Any:
        """Write one self-contained HTML page; see `bayesdr.report.page.write_report`."""
        from bayesdr.report.page import write_report

        return write_report(self, path, **options)

    def save(self, path: str | PathLike[str], samples: bool = True) -> None:
        """Write one netCDF file. `samples=False` leaves out the training samples."""
        from bayesdr.saving.file import save

        save(self, path, samples)

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**kwargs)
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    @property
    def _repr_html_(self) -> Callable[[], str]:
        fitted = self.__sklearn_is_fitted__()
        return (lambda: self.summary()._repr_html_()) if fitted else super()._repr_html_
