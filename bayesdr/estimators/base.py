"""What the three estimators share: their arguments, `fit`, and the fitted state."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import xarray as xr
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from bayesdr._util.arrays import Array
from bayesdr.estimators import inference
from bayesdr.estimators.fit import Fit
from bayesdr.estimators.fitted import Fitted
from bayesdr.estimators.gene_results import GeneResults
from bayesdr.estimators.prediction import inputs_of
from bayesdr.estimators.recipe import Recipe
from bayesdr.estimators.sample_results import SampleResults
from bayesdr.glm import Component, Family, RandomIntercept
from bayesdr.preparation import chosen_scale
from bayesdr.reduction import NoGenes, as_reduction
from bayesdr.responses import Kind, Response
from bayesdr.study.study import Aligned, Encoding, Study, align, as_study

if TYPE_CHECKING:
    import pymc as pm

SCORE_DRAWS = 200
SHARED_PARAMETERS = """prior : name, dict or object from `bayesdr.priors`, optional
        The prior on γ. By default: stacking for `Stack`, the horseshoe for `SVD`, else Student-t.
    intercept_prior, covariate_prior : the same forms, optional
        By default Normal(0, 2.5) and Normal(0, 1.5), in units of the linear predictor.
    family : name or instance from `bayesdr.responses`, or your own, optional
        The likelihood.
    components : list, optional
        Further summands of the linear predictor: `RandomIntercept`, or your own `Component`.
    covariates : list of names, optional
        Columns of X that are covariates and not genes, as scikit-learn's searches need them.
    screen : int or "hc", optional
        Keep this many top genes, or those past the higher-criticism threshold, in every fold.
    degree : 1 or 2
        2 adds the squares and products of the terms.
    crossfit : bool
        False fits the GLM to terms that have seen y, which makes it overconfident. For teaching.
    scale : "auto", "counts", "abundances", "intensities", "concentrations", "logged" or "as_is"
        What the numbers in X are; with several omics, a dict by block.
    counts : "auto" or bool
        Short for `scale`: True is "counts", and False is "as_is".
    genes : list, optional
        Use only these genes.
    missing_genes : "error" or "fill"
        What to do when new samples lack some of the model's genes.
    backend : "auto" or "pymc"
        "pymc" samples through PyMC's and nutpie's public interfaces alone. "auto" does so too,
        unless the model is a built-in one, which is compiled to start some seconds sooner.
    draws, chains : int
        The size of the posterior sample.
    n_resamples : int
        Half-samples behind the intervals on probabilities and on gene relevance.
    n_jobs : int, optional
        joblib workers for permutations and half-samples. Results do not depend on it.
    random_state : int or None
        Seeds the folds, the sampler and the resampling."""


@dataclass(repr=False, eq=False)
class BayesDR(SampleResults, GeneResults, TransformerMixin, BaseEstimator):
    """A supervised reduction with a Bayesian GLM on its cross-fitted terms.

    The constructor's arguments are the fields below, and those of the subclass.
    """

    kind: ClassVar[Kind]
    # Where scikit-learn's metadata routing is on, covariates reach `fit` and `score` unasked.
    __metadata_request__fit: ClassVar = {"covariates": True}
    __metadata_request__score: ClassVar = {"covariates": True}

    reduction: Any = "auto"
    _: KW_ONLY
    intercept_prior: Any = None
    covariate_prior: Any = None
    family: str | Family | None = None
    components: Sequence[Component] | None = None
    covariates: Any = None
    screen: int | str | None = None
    degree: int = 1
    crossfit: bool = True
    scale: Any = "auto"
    counts: bool | str = "auto"
    genes: Any = None
    missing_genes: str = "error"
    backend: str = "auto"
    draws: int = 1000
    chains: int = 4
    n_resamples: int = 100
    n_jobs: int | None = None
    random_state: int | None = 0

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.__doc__ = cls.__doc__ and cls.__doc__.replace("{shared}", SHARED_PARAMETERS)

    # Fitting

    def fit(
        self, X: Any, y: Any = None, covariates: Any = None, groups: Any = None, cohorts: Any = None
    ) -> Self:
        """Fit the reduction, and sample the GLM's posterior.

        Parameters
        ----------
        X : samples × genes; an array, sparse matrix, DataFrame, DataArray or AnnData. Several
            omics are a dict of those, or a MuData.
        y, covariates, groups, cohorts : one row per sample, matched by id where both sides have
            ids; or names of columns of X, or of an AnnData's `obs`. Groups mark pairs and
            replicates. Cohorts mark studies or platforms, which are aligned with each other.

        Returns
        -------
        The estimator.

        Examples
        --------
        >>> X, y = bdr.datasets.load_leukemia()
        >>> model = bdr.BayesDRClassifier().fit(X, y)
        """
        Recipe.checked(self)
        if isinstance(X, Aligned):
            return self._fit(X)
        return self._fit(self._aligned(X, y, covariates, groups, cohorts).detached())

    def build(
        self,
        X: Any,
        y: Any,
        covariates: Any = None,
        groups: Any = None,
        cohorts: Any = None,
        response: str | None = None,
    ) -> "pm.Model":
        """The PyMC model that `fit` would sample, without sampling it or changing the estimator.

        Returns
        -------
        A `pymc.Model` on the cross-fitted terms. Name the `response` if there are several.

        Examples
        --------
        >>> with bdr.BayesDRClassifier().build(X, y):
        ...     prior = pm.sample_prior_predictive()
        """
        recipe, data = Recipe.checked(self), self._aligned(X, y, covariates, groups, cohorts)
        study = self._study(data)
        unfitted = Fitted(self, study.encoding, [], data)
        _, terms, glm = recipe.glm(study, study.targets[unfitted.position(response)])
        return glm.pymc_model(inference.labels(unfitted, terms, glm.components))

    def _aligned(self, X: Any, y: Any, covariates: Any, groups: Any, cohorts: Any) -> Aligned:
        covariates = self.covariates if covariates is None else covariates
        random = [part for part in self.components or [] if isinstance(part, RandomIntercept)]
        as_levels = [name for part in random for name in part.replaces]
        options = {"cohorts": cohorts, "scale": self.named_scale, "as_levels": as_levels}
        return align(X, y, covariates, groups, self.kind, **options)

    @property
    def named_scale(self) -> Any:
        """What `scale` and `counts` together say about the numbers."""
        return chosen_scale(self.scale, self.counts)

    def _study(self, data: Aligned) -> Study:
        positive = getattr(self, "positive", None)
        return as_study(
            data, None, kind=self.kind, positive=positive, scale=self.named_scale, genes=self.genes
        )

    def _family(self, response: Response) -> str | Family | None:
        """The family that the arguments ask for; None leaves it to the response."""
        return self.family

    def _fit(
        self, data: Aligned, held_out: Sequence[Array] | None = None, rough: bool = False
    ) -> Self:
        """`held_out` has each response's out-of-fold columns, if they were made elsewhere.

        A `rough` fit, as for a fold, gives means only, and its convergence is not checked.
        """
        recipe, study = Recipe.checked(self), self._study(data)
        fits = [
            recipe.fit(study, target, held_out[k] if held_out else None, rough)
            for k, target in enumerate(study.targets)
        ]
        encoding = study.encoding
        if not rough:
            scores = fits[0].posterior.thin(SCORE_DRAWS).eta(fits[0].trained().inputs).mean(axis=0)
            encoding = replace(encoding, response=encoding.response.with_scores(scores))
        self._adopt(encoding, fits, study.data)
        for problem in [] if rough else self.problems():
            warnings.warn(problem, ConvergenceWarning, stacklevel=3)
        return self

    def _adopt(
        self,
        encoding: Encoding,
        fits: list[Fit],
        data: Aligned | None,
        idata: Callable[[], xr.DataTree] | None = None,
    ) -> None:
        """Become the model that these parts describe, fitted with the present arguments.

        `idata` reads the groups of a saved model, which are then not built anew.
        """
        self.settings_: Any = clone(self)
        self.encoding_, self.fits_, self.data_ = encoding, fits, data
        #: The command line's options that say where a sample sheet has the response.
        self.sheet_options_: dict[str, Any] = {}
        self._cache: dict[str, Any] = {} if idata is None else {"read idata": idata}
        columns = encoding.columns
        self.n_features_in_ = len(columns)
        self.__dict__.pop("feature_names_in_", None)
        if columns.inferred_type == "string":
            self.feature_names_in_ = columns.to_numpy(dtype=object)

    # The fitted state

    @property
    def _fitted(self) -> Fitted:
        check_is_fitted(self)
        return Fitted(self.settings_, self.encoding_, self.fits_, self.data_)

    @property
    def reduction_(self) -> Any:
        """The reduction fitted on all samples; with several responses, a dict of them."""
        return self._fitted.by_name([fit.reduction for fit in self.fits_])

    @property
    def idata_(self) -> xr.DataTree:
        """The posterior and every other group that ArviZ uses, built on first use."""
        check_is_fitted(self)
        if "read idata" in self._cache:
            self._cache["idata"] = self._cache.pop("read idata")()
        elif "idata" not in self._cache:
            self._cache["idata"] = inference.datatree(self._fitted, samples=self.data_ is not None)
        return self._cache["idata"]

    @property
    def uses_genes(self) -> bool:
        """False for reduction="none", the model of the base rate or the covariates alone."""
        settings: Any = getattr(self, "settings_", self)
        return not isinstance(as_reduction(settings.reduction), NoGenes)

    def training_data(self) -> Aligned:
        """The inputs that the model was fitted to, in one row order."""
        self._fitted.fits[0].trained()
        assert self.data_ is not None
        return self.data_

    def pymc_model(self, response: str | None = None) -> "pm.Model":
        """The fitted GLM as a `pymc.Model`. Name the response if there are several.

        Examples
        --------
        >>> with model.pymc_model():
        ...     draws = pm.sample_posterior_predictive(model.idata_)
        """
        fitted = self._fitted
        fit = fitted.fits[fitted.position(response)]
        return inference.pymc_model(fitted, fit)

    def problems(self) -> list[str]:
        """Any trouble with the sampler's convergence, in plain words."""
        named = zip(self._fitted.fits, self.encoding_.response.names, strict=True)
        return [
            text if len(self.fits_) == 1 else f"{name}: {text}"
            for fit, name in named
            for text in fit.posterior.problems()
        ]

    # The terms, as a transformer gives them

    def transform(self, X: Any, covariates: Any = None) -> Array:
        """The terms F that γ multiplies, samples × terms."""
        new = self._new(X, covariates)
        return np.hstack([inputs_of(fit, new).terms.reshape(len(new.X), -1) for fit in self.fits_])

    def fit_transform(
        self, X: Any, y: Any = None, covariates: Any = None, groups: Any = None, cohorts: Any = None
    ) -> Array:
        """Fit, and return the cross-fitted terms: a sample's come from fits that did not see it.

        They differ from ``fit(X, y).transform(X)`` on purpose: those have seen y, and a model
        fitted to them would believe any labels.
        """
        terms = self.fit(X, y, covariates, groups, cohorts).transform(X, covariates)
        rows = np.asarray(self.training_data().rows)
        terms[rows] = np.hstack([fit.trained().terms.reshape(len(rows), -1) for fit in self.fits_])
        return terms

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """A name for each column of `transform`."""
        fits, response, names = self._fitted.fits, self.encoding_.response, []
        for fit, name in zip(fits, response.names, strict=True):
            suffixes = [f" [{name}]" if len(fits) > 1 else ""]
            if fit.terms.centre.ndim > 1:
                suffixes = [f" [{level}]" for level in response.levels]
            names += [term + suffix for term in fit.terms.names for suffix in suffixes]
        return np.array(names, dtype=object)

    # Conveniences that hand over to later layers

    def adapt(self, X: Any, y: Any = None, **options: Any) -> Self:
        """A fitted model for the cohort X, with or without labels; see `cohorts.adapt`."""
        from bayesdr.cohorts import adapt

        return adapt(self, X, y, **options)

    @property
    def adaptation_(self) -> list[str]:
        """What `adapt` did to make this model, in sentences; empty if it was not adapted."""
        from bayesdr.cohorts import adaptation

        return adaptation(self)

    def equation(self, **options: Any) -> Any:
        """The model as a score that a spreadsheet can compute; see `cohorts.equation`."""
        from bayesdr.cohorts import equation

        return equation(self, **options)

    def signature(self, **options: Any) -> Any:
        """The smallest panel of top genes that predicts as well; see `evaluation.signature`."""
        from bayesdr.evaluation.signature import signature

        return signature(self, **options)

    def summary(self, **options: Any) -> str:
        """What was fitted, how well it predicts, and the top genes; see `report.summary`."""
        from bayesdr.report.summary import summary

        return summary(self, **options)

    def report(self, path: str | PathLike[str], **options: Any) -> Any:
        """Write one self-contained HTML page; see `report.page.write_report`."""
        from bayesdr.report.page import write_report

        return write_report(self, path, **options)

    def save(self, path: str | PathLike[str], samples: bool = True) -> None:
        """Write one netCDF file for `bayesdr.load`. `samples=False` leaves out the samples."""
        from bayesdr.saving.file import save

        save(self, path, samples)

    # For scikit-learn and notebooks

    def __sklearn_is_fitted__(self) -> bool:
        return "fits_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**kwargs)
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    @property
    def _repr_html_(self) -> Callable[[], str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_html_
        model: Any = self
        return lambda: model.summary()._repr_html_()
