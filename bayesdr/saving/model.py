"""The saved form of a whole model. docs/reference/format.md lists every name."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.fit import Fit, Training
from bayesdr.estimators.kinds import ESTIMATORS
from bayesdr.estimators.terms import Terms
from bayesdr.glm import Family, Inputs, as_prior
from bayesdr.reduction import Reduction
from bayesdr.samples.target import Target
from bayesdr.saving import cohorts, genes, glm, reduction, response, study
from bayesdr.saving.glm import OwnParts
from bayesdr.saving.manifest import Saved
from bayesdr.study.study import Aligned

PRIORS = ("prior", "intercept_prior", "covariate_prior")


def write_model(model: BayesDR, samples: bool) -> Saved:
    fitted = model._fitted
    encoding, data = fitted.encoding, fitted.data if samples else None
    # These two say how the model is used, not how it was fitted, so they may have changed since.
    in_use = {"n_jobs": model.n_jobs, "missing_genes": model.missing_genes}
    arguments = fitted.settings.get_params(deep=False) | in_use
    return {
        "kind": model.kind,
        "arguments": [_write_argument(*pair) for pair in arguments.items()],
        "sheet_options": model.sheet_options_,
        "response": response.write_response(encoding.response),
        "study": study.write_study(encoding),
        "preparation": cohorts.write_any_preparation(encoding.preparation),
        "samples": None if data is None else study.write_samples(data),
        "prepared": None if data is None else _write_prepared(fitted.fits[0].trained(), data),
        "fits": [_write_fit(fit, samples) for fit in fitted.fits],
    }


def read_model(saved: Saved, own: OwnParts, idata: Callable[[], xr.DataTree]) -> BayesDR:
    arguments = {each["name"]: _read_argument(each, own) for each in saved["arguments"]}
    model = ESTIMATORS[saved["kind"]](**arguments)
    preparation = cohorts.read_any_preparation(saved["preparation"])
    encoding = study.read_study(
        saved["study"], preparation, response.read_response(saved["response"])
    )
    fits = [_read_fit(fit, own) for fit in saved["fits"]]
    data = study.read_samples(saved["samples"]) if "samples" in saved else None
    if data is not None:
        for fit, part, target in zip(fits, saved["fits"], encoding.targets(data), strict=True):
            fit.training = _read_training(saved["prepared"], part["training_terms"], data, target)
    model._adopt(encoding, fits, data, idata)
    model.sheet_options_ = saved.get("sheet_options", {})
    return model


def _write_argument(name: str, value: Any) -> Saved:
    if isinstance(value, Reduction):
        return {"name": name, "reduction": reduction.write_reduction(value)}
    if isinstance(value, Family):
        return {"name": name, "family": glm.write_family(value)}
    if name in PRIORS and not isinstance(value, str | dict | None):
        return {"name": name, "prior": as_prior(value).to_dict()}
    if name == "components" and value is not None:
        return {"name": name, "summands": [glm.write_component(part) for part in value]}
    if name == "covariates" and not isinstance(value, str | list | tuple):
        return {"name": name}  # a table would hold the samples
    return {"name": name, "value": None if isinstance(value, np.random.RandomState) else value}


def _read_argument(saved: Saved, own: OwnParts) -> Any:
    match saved:
        case {"reduction": part}:
            return reduction.read_reduction(part)
        case {"family": part}:
            return glm.read_family(part, own)
        case {"prior": part}:
            return as_prior(part)
        case {"summands": parts}:
            return [glm.read_component(part, own) for part in parts]
    return saved.get("value")


def _write_prepared(training: Training, data: Aligned) -> Saved:
    is_as_given = np.array_equal(training.X, data.matrix.values)
    return {
        "values": None if is_as_given else training.X,
        "gaps": training.gaps,
        "library_sizes": training.library_sizes,
        "blocks": training.blocks,
    }


def _read_training(saved: Saved, terms: Any, data: Aligned, target: Target) -> Training:
    labels = None if data.cohorts is None else data.cohorts.to_numpy()
    return Training(
        saved.get("values", data.matrix.values),
        target,
        Inputs(terms, target.covariates, data.covariates, labels),
        saved.get("gaps"),
        saved.get("library_sizes"),
        saved.get("blocks"),
    )


def _write_fit(fit: Fit, samples: bool) -> Saved:
    terms = fit.terms
    return {
        "reduction": reduction.write_reduction(fit.reduction),
        "terms": {
            "names": terms.names,
            "degree": terms.degree,
            "centre": terms.centre,
            "scale": terms.scale,
        },
        "prior": fit.prior.to_dict(),
        "posterior": glm.write_posterior(fit.posterior),
        "gene_sd": fit.sd,
        "seed": fit.seed,
        "n_halves": fit.n_resamples,
        "hidden_size": fit.hidden_size,
        "genes_chosen_on_samples": fit.preselected,
        "training_terms": fit.trained().terms if samples else None,
        "halves": fit.resamples and genes.write_resamples(fit.resamples, samples),
        "effects": fit.effects and genes.write_effects(fit.effects),
        "signal_test": fit.signal and reduction.write_signal(fit.signal),
        "profile": fit.profile and cohorts.write_profile(fit.profile),
        "site": fit.site and cohorts.write_site(fit.site),
    }


def _read_fit(saved: Saved, own: OwnParts) -> Fit:
    def optional(name: str, read: Any) -> Any:
        return read(saved[name]) if name in saved else None

    terms = saved["terms"]
    return Fit(
        reduction.read_reduction(saved["reduction"]),
        Terms(terms["names"], terms["degree"], terms["centre"], terms["scale"]),
        as_prior(saved["prior"]),
        glm.read_posterior(saved["posterior"], own),
        saved["gene_sd"],
        saved["seed"],
        saved["n_halves"],
        training=None,
        preselected=saved["genes_chosen_on_samples"],
        resamples=optional("halves", genes.read_resamples),
        effects=optional("effects", genes.read_effects),
        signal=optional("signal_test", reduction.read_signal),
        site=optional("site", cohorts.read_site),
        profile=optional("profile", cohorts.read_profile),
        hidden_size=saved["hidden_size"],
    )
