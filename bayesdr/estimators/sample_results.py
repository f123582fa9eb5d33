"""What a fitted estimator says about samples: predictions, with their intervals and draws."""

from typing import Any, ClassVar

import pandas as pd
import xarray as xr
from sklearn.utils.validation import check_is_fitted

from bayesdr._util.arrays import Array
from bayesdr.estimators import inference, tables
from bayesdr.estimators.fitted import Fitted
from bayesdr.estimators.new_samples import NewSamples, new_covariates, new_samples
from bayesdr.responses import Kind
from bayesdr.study.study import Aligned, Encoding, align


class SampleResults:
    """The estimators' methods about samples. `BayesDR` supplies the state that is declared here."""

    kind: ClassVar[Kind]
    missing_genes: str
    n_jobs: int | None
    encoding_: Encoding

    @property
    def _fitted(self) -> Fitted:
        raise NotImplementedError

    def _new(self, X: Any, covariates: Any, warn: bool = True, spread: bool = False) -> NewSamples:
        """The new samples, checked. With `spread`, the half-samples are made ready too."""
        fits, fill = self._fitted.fits, self.missing_genes == "fill"
        new = new_samples(X, covariates, self.encoding_, fits, fill, type(self).__name__, warn)
        for fit in fits if spread else []:
            fit.resampled(self.n_jobs)
        return new

    def _mean(self, X: Any, covariates: Any, **options: Any) -> Array:
        return tables.point_predictions(self._fitted, self._new(X, covariates), **options)

    def _labelled(self, X: Any, y: Any, covariates: Any) -> Aligned:
        """New samples with their response, to be scored."""
        check_is_fitted(self)
        matrix = self.encoding_.matrix(X)
        table = new_covariates(covariates, matrix, self.encoding_)
        return align(matrix, y, table, kind=self.kind, training=False)

    def predict_summary(
        self, X: Any, prob: float = 0.9, covariates: Any = None, **options: Any
    ) -> pd.DataFrame:
        """Each sample's prediction with its interval.

        Returns
        -------
        A table by sample: `prediction`, `lower` and `upper`, the columns of the kind of response,
        and whether the sample is `unusual`, which is a `distance` from training above 1.

        Examples
        --------
        >>> model.predict_summary(X_new, prob=0.95)
        """
        spread = self._fitted.encoding.response.needs_halves
        new = self._new(X, covariates, warn=False, spread=spread)
        return tables.prediction_table(self._fitted, new, prob, **options)

    def fitted_summary(self, prob: float = 0.9, **options: Any) -> pd.DataFrame:
        """As `predict_summary`, for the training samples, each predicted without its own y."""
        if not self._fitted.settings.crossfit:
            raise ValueError(
                "With crossfit=False there are no out-of-fold predictions. Use cross_validate, "
                "or apparent_summary() for the fitted values."
            )
        return tables.training_table(self._fitted, prob, apparent=False, **options)

    def apparent_summary(self, prob: float = 0.9, **options: Any) -> pd.DataFrame:
        """Fitted values of the training samples. They have seen y, so they flatter the model."""
        table = tables.training_table(self._fitted, prob, apparent=True, **options)
        if "probability" in table:
            table["error"] = table["prediction"] != table["observed"]
        guesses = table.columns.intersection(["prediction", "probability", "error"])
        return table.rename(columns={name: f"apparent_{name}" for name in guesses})

    def posterior_predictive(self, X: Any, covariates: Any = None) -> xr.DataArray:
        """Draws of y, as (chain, draw, obs). Classes are coded as in the attribute `classes`."""
        return inference.predictive_draws(self._fitted, self._new(X, covariates))
