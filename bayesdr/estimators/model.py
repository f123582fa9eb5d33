"""An estimator's arguments, its fit, and its fitted state."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self

import xarray as xr
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed
from bayesdr.estimators import inference
from bayesdr.estimators.pipeline import Fit
from bayesdr.glm import as_prior
from bayesdr.reduction import NoGenes, Reduction, Screened, as_reduction
from bayesdr.samples.target import Kind
from bayesdr.study.study import Aligned, Encoding, align, as_study

if TYPE_CHECKING:
    import pymc as pm


SHARED_PARAMETERS = """prior : name, dict or object from `bayesdr.priors`, optional
        The prior on γ. By default: stacking for `Stack`, the horseshoe for `SVD`, else Student-t.
    screen : int or "hc", optional
        Keep this many top genes, or those past the higher-criticism threshold, in every fold.
    degree : 1 or 2
        2 adds the squares and products of the terms.
    crossfit : bool
        False fits the GLM to terms that have seen y, which makes it overconfident. For teaching.
    counts : "auto" or bool
        Whether X holds counts, to be divided by library size, logged and filtered.
    genes : list, optional
        Use only these genes.
    missing_genes : "error" or "fill"
        What to do when new samples lack some of the model's genes.
    draws, chains : int
        The size of the posterior sample.
    n_resamples : int
        Half-samples behind the intervals on probabilities and on gene relevance.
    n_jobs : int, optional
        joblib workers for permutations and half-samples. Results do not depend on it.
    random_state : int or None
        Seeds the folds, the sampler and the resampling."""


class Model(BaseEstimator):
    """A supervised reduction with a Bayesian GLM on its cross-fitted terms."""

    kind: ClassVar[Kind]

    reduction: Any
    prior: Any
    screen: int | str | None
    degree: int
    crossfit: bool
    counts: bool | str
    genes: Any
    missing_genes: str
    draws: int
    chains: int
    n_resamples: int
    n_jobs: int | None
    random_state: int | None

    encoding_: Encoding
    fits_: list[Fit]
    data_: Aligned | None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.__doc__ = cls.__doc__ and cls.__doc__.replace("{shared}", SHARED_PARAMETERS)

    def _store(self, arguments: dict[str, Any]) -> None:
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def _family(self, encoding: Encoding) -> str:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, covariates: Any = None, groups: Any = None) -> Self:
        """Fit the reduction, and sample the GLM's posterior.

        Parameters
        ----------
        X : samples × genes; an array, sparse matrix, DataFrame, DataArray or AnnData.
        y, covariates, groups : one row per sample, matched by id where both sides have ids. With
            an AnnData they may be names of `obs` columns. Groups mark pairs and replicates.
        """
        self._parts()
        if isinstance(X, Aligned):
            return self._fit(X)
        return self._fit(align(X, y, covariates, groups, self.kind).detached())

    def _fit(self, data: Aligned, held_out: Sequence[Array] | None = None) -> Self:
        """`held_out` has each response's out-of-fold columns, if they were made elsewhere."""
        reduction, prior = self._parts()
        positive = getattr(self, "positive", None)
        study = as_study(
            data, None, kind=self.kind, positive=positive, counts=self.counts, genes=self.genes
        )
        settings = {
            "family": self._family(study.encoding),
            "prior": prior,
            "seed": int(check_random_state(self.random_state).randint(2**31 - 1)),
        }
        for name in ("crossfit", "degree", "draws", "chains", "n_resamples"):
            settings[name] = getattr(self, name)
        sd = study.encoding.preparation.sd
        fits = [
            Fit.of(
                study.X,
                target,
                sd,
                reduction,
                **settings,
                held_out=held_out[k] if held_out else None,
            )
            for k, target in enumerate(study.targets)
        ]
        self._adopt(study.encoding, fits, data)
        for problem in self.problems():
            warnings.warn(problem, ConvergenceWarning, stacklevel=3)
        return self

    def _parts(self) -> tuple[Reduction, Any]:
        """The reduction and the prior, once the arguments are known to be sound."""
        for name, least in {"draws": 10, "chains": 1, "n_resamples": 10}.items():
            value = getattr(self, name)
            if not isinstance(value, Integral) or int(value) < least:
                raise ValueError(
                    f"{name} must be a whole number of at least {least}, not {value!r}."
                )
        choices = {"degree": (1, 2), "missing_genes": ("error", "fill"), "crossfit": (True, False)}
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                raise ValueError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}.")
        reduction = as_reduction(self.reduction)
        if reduction.stacked and self.degree == 2:
            raise ValueError("degree=2 needs a reduction with a few directions, such as 'sir'.")
        usual = (
            "stacking"
            if reduction.stacked
            else "student_t"
            if reduction.supervised
            else "horseshoe"
        )
        prior = as_prior(usual if self.prior is None else self.prior)
        return reduction if self.screen is None else Screened(reduction, self.screen), prior

    def _adopt(
        self,
        encoding: Encoding,
        fits: list[Fit],
        data: Aligned | None,
        idata: xr.DataTree | None = None,
    ) -> None:
        self.encoding_, self.fits_, self.data_ = encoding, fits, data
        self._cache = {} if idata is None else {"idata": idata}
        columns = encoding.preparation.columns
        self.n_features_in_ = len(columns)
        self.__dict__.pop("feature_names_in_", None)
        if columns.inferred_type == "string":
            self.feature_names_in_ = columns.to_numpy(dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return "fits_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    @property
    def reduction_(self) -> Any:
        """The reduction fitted on all samples; with several responses, a dict of them."""
        return self._per_response([fit.reduction for fit in self._fits])

    @property
    def idata_(self) -> xr.DataTree:
        """The posterior and every other group that ArviZ uses, built on first use."""
        check_is_fitted(self)
        if "idata" not in self._cache:
            self._cache["idata"] = inference.datatree(self, samples=self.data_ is not None)
        return self._cache["idata"]

    @property
    def _fits(self) -> list[Fit]:
        check_is_fitted(self)
        return self.fits_

    @property
    def uses_genes(self) -> bool:
        """False for reduction="none", the model of the base rate or the covariates alone."""
        return not isinstance(as_reduction(self.reduction), NoGenes)

    def training_data(self) -> Aligned:
        """The inputs that the model was fitted to, in one row order."""
        self._fits[0].trained()
        assert self.data_ is not None
        return self.data_

    def pymc_model(self, response: str | None = None) -> "pm.Model":
        """The GLM as a PyMC model, to inspect or extend. Name the response if there are several."""
        fits, names = self._fits, self.encoding_.response.names
        if response not in names and (response is not None or len(names) > 1):
            raise ValueError(f"response must be one of {listed(names, 20)}.")
        fit = fits[0 if response is None else names.index(response)]
        return inference.glm(fit).pymc_model(inference.labels(self, fit))

    def problems(self) -> list[str]:
        """Any trouble with the sampler's convergence, in plain words."""
        named = zip(self._fits, self.encoding_.response.names, strict=True)
        return [
            text if len(self.fits_) == 1 else f"{name}: {text}"
            for fit, name in named
            for text in fit.posterior.problems()
        ]

    def _per_response(self, results: list[Any]) -> Any:
        names = self.encoding_.response.names
        return results[0] if len(names) == 1 else dict(zip(names, results, strict=True))
