"""Reductions, fitted or not, and the signal test.

A reduction:

- method : a key of `METHODS`. A user's own reduction is "frozen": only its linear map is kept.
- settings : its arguments; `unset` lists those that are None.
- directions : genes × columns. It and the entries below are absent before a fit.
- adjustment : (1 + covariates) × columns, subtracted from the columns.
- term_names : one for each coefficient of the GLM.
- results : those of `RESULTS` that the method has, as its documentation describes them.
- inner, fitted_inner : for "screened", the reduction that follows, before and after its fit.

The signal test: statistic, pvalue, n_permutations, and least_pvalue (the design's smallest).
"""

from typing import Any

import numpy as np

from bayesdr import reduction as methods
from bayesdr.reduction import Reduction, Screened
from bayesdr.reduction.frozen import Frozen
from bayesdr.reduction.signal import SignalTest
from bayesdr.reduction.stack.terms import terms_named

type Saved = dict[str, Any]

METHODS: dict[str, type[Reduction]] = {
    "stack": methods.Stack,
    "svd": methods.SVD,
    "lda": methods.LDA,
    "sir": methods.SIR,
    "ols": methods.OLS,
    "pls": methods.PLS,
    "naive": methods.Naive,
    "ridge": methods.Ridge,
    "adaptive": methods.Adaptive,
    "linear_score": methods.LinearScore,
    "scout": methods.Scout,
    "screened": Screened,
    "none": methods.NoGenes,
    "frozen": Frozen,
}
RESULTS = (
    *("n_components", "n_directions", "singular_values", "eigenvalues", "shares"),
    *("between", "within", "total", "h", "k", "kappa", "precision_penalty", "slope_penalty"),
    "kept",
)


def write_reduction(reduction: Reduction) -> Saved:
    method = next((name for name, kind in METHODS.items() if type(reduction) is kind), "frozen")
    settings: Saved
    if method == "frozen":
        settings = {"stacked": bool(reduction.stacked), "supervised": bool(reduction.supervised)}
    else:
        settings = reduction.get_params(deep=False)
    saved: Saved = {"method": method, "unset": [key for key in settings if settings[key] is None]}
    if isinstance(settings.get("reduction"), Reduction):
        saved["inner"] = write_reduction(settings.pop("reduction"))
    saved["settings"] = {
        key: np.asarray(value) if np.ndim(value) else value for key, value in settings.items()
    }
    if hasattr(reduction, "directions_"):
        saved["directions"], saved["adjustment"] = reduction.directions_, reduction.adjustment_
        saved["term_names"] = reduction.term_names()
        if method != "frozen":
            saved["results"] = {name: getattr(reduction, f"{name}_", None) for name in RESULTS}
        if method == "screened":
            saved["fitted_inner"] = write_reduction(reduction.reduction_)
    return saved


def read_reduction(saved: Saved) -> Reduction:
    settings = {**saved.get("settings", {}), **dict.fromkeys(saved.get("unset", []))}
    if "inner" in saved:
        settings["reduction"] = read_reduction(saved["inner"])
    reduction = METHODS[saved["method"]](**settings)
    if "directions" not in saved:
        return reduction
    reduction.directions_, reduction.adjustment_ = saved["directions"], saved["adjustment"]
    reduction.n_features_in_ = len(reduction.directions_)
    for name in RESULTS:
        if (value := saved.get("results", {}).get(name)) is not None:
            setattr(reduction, f"{name}_", value)
    if "fitted_inner" in saved:
        reduction.reduction_ = read_reduction(saved["fitted_inner"])
    if isinstance(reduction, methods.Stack):
        reduction.terms_ = terms_named(saved["term_names"])
    if isinstance(reduction, Frozen):
        reduction.term_names_ = list(saved.get("term_names", []))
    return reduction


def migrate_reduction(old: Saved) -> Saved:
    """From format 1's class `name`, `parameters` and `fitted` attributes."""
    renamed = {"LinearScore": "linear_score", "NoGenes": "none"}
    settings, fitted = dict(old["parameters"]), old["fitted"]
    saved: Saved = {
        "method": renamed.get(old["name"], old["name"].lower()),
        "unset": [key for key in settings if settings[key] is None],
        "settings": settings,
    }
    if isinstance(settings.get("reduction"), dict):
        saved["inner"] = migrate_reduction(settings.pop("reduction"))
    if "directions_" in fitted:
        saved["directions"], saved["adjustment"] = fitted["directions_"], fitted["adjustment_"]
        saved["term_names"] = fitted.get("term_names_")
        saved["results"] = {name: fitted.get(f"{name}_") for name in RESULTS}
    if "reduction_" in fitted:
        saved["fitted_inner"] = migrate_reduction(fitted["reduction_"])
    return saved


def write_signal(test: SignalTest) -> Saved:
    return {
        "statistic": test.statistic,
        "pvalue": test.pvalue,
        "n_permutations": test.n_permutations,
        "least_pvalue": test.least_pvalue,
    }


def read_signal(saved: Saved) -> SignalTest:
    return SignalTest(
        saved["statistic"], saved["pvalue"], saved["n_permutations"], saved["least_pvalue"]
    )


def migrate_signal(old: Saved) -> Saved:
    """Format 1 did not record whether the design was too small to pass."""
    return {**old, "least_pvalue": 0.0}
