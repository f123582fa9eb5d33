"""What was fitted, and how, in sentences."""

import platform
from importlib.metadata import version
from typing import Any

from bayesdr import __version__
from bayesdr._util.text import counted, joined, percent, plain
from bayesdr.estimators.base import BayesDR

REDUCTIONS = {
    "Stack": "a stack of linear predictors that range from a few genes to all",
    "SVD": "principal components",
    "LDA": "a singular value decomposition and then linear discriminant analysis",
    "SIR": "a singular value decomposition and then sliced inverse regression",
    "OLS": "a singular value decomposition and then least squares",
    "PLS": "partial least squares",
    "Naive": "the naive score, which takes them as independent",
    "Ridge": "ridge regression",
    "Adaptive": "the adaptive linear score",
    "Scout": "covariance-regularised regression",
}
LIBRARIES = ("PyMC", "nutpie", "ArviZ", "NumPy", "SciPy", "scikit-learn")


def size(model: BayesDR) -> str:
    """As in "38 samples × 3,051 genes"."""
    genes = counted(len(model.encoding_.preparation.genes), "gene")
    return genes if model.data_ is None else f"{counted(len(model.data_.y), 'sample')} × {genes}"


def study(model: BayesDR, ids: bool = True) -> list[str]:
    """The response, the covariates, and all that was done to the data; with `ids`, to whom."""
    encoding, data = model.encoding_, model.data_
    training = model.fits_[0].training
    lines = [encoding.response.introduction(None if training is None else training.target)]
    if data is None or not ids:
        lines += encoding.notes
    else:
        later = [note for note in encoding.notes if note not in data.reading.anonymous_lines]
        lines += [*data.reading.lines, *later]
    if encoding.covariates:
        lines.append(f"Adjusted for {joined((c.description for c in encoding.covariates), 50)}.")
    return [plain(line) for line in lines]


def pipeline(model: BayesDR, exact: bool = False) -> str:
    """The reduction, the GLM and the prior; with `exact`, their parameters too."""
    fit = model.fits_[0]
    glm = f"a Bayesian {fit.posterior.family.description}"
    if further := [part.description for part in fit.posterior.components[3:]]:
        glm += f" that has {joined(further)}"
    if not model.uses_genes:
        inputs = "the covariates alone" if model.encoding_.covariates else "an intercept alone"
        return f"No genes were used: {glm} was fitted with {inputs}."
    reduction: Any = fit.reduction
    screening = ""
    if hasattr(reduction, "kept_"):
        rule = "by higher criticism" if reduction.keep == "hc" else f"to the top {reduction.keep}"
        reduction, screening = reduction.reduction_, f"screened {rule} and "
    kind = type(reduction).__name__
    settings = _settings(reduction.get_params()) if exact else ""
    prior_settings = _settings(fit.prior.parameters()) if exact else ""
    counts = sorted({len(each.terms.names) for each in model.fits_})
    terms = counted(counts[0], "term") if len(counts) == 1 else f"{counts[0]} to {counts[-1]} terms"
    squares = ", squares and products included," if fit.terms.degree == 2 else ""
    prior = fit.prior.name.replace("student_t", "Student-t")
    seen = (
        "cross-fitted terms: a sample's terms came from a reduction that had not seen it"
        if model.settings_.crossfit
        else "terms that had seen the response (crossfit=False), which makes it overconfident"
    )
    return (
        f"The genes were {screening}reduced to {terms}{squares} by {REDUCTIONS.get(kind, kind)}"
        f"{settings}. A{glm[1:]}, with the {prior} prior{prior_settings}"
        f", was fitted to {seen}."
    )


def _settings(values: dict[str, Any]) -> str:
    pairs = [f"{name} = {plain(value)}" for name, value in values.items() if value is not None]
    return f" ({', '.join(pairs)})" if pairs else ""


def methods(model: BayesDR, validation: str, prob: float, fdr: float) -> str:
    """A paragraph for a paper."""
    settings = model.settings_
    seed = settings.random_state if isinstance(settings.random_state, int) else "not fixed"
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    sentences = [
        f"The data ({size(model)}) were analysed with bayesdr {__version__} "
        f"(Python {platform.python_version()}, {libraries}).",
        *study(model, ids=False),
        pipeline(model, exact=True),
        f"The No-U-Turn sampler drew the posterior, in {counted(settings.chains, 'chain')} "
        f"of {settings.draws:,} draws (random seed {seed}).",
        f"Predictive performance was estimated by {validation} of the whole pipeline, beside a "
        "base-rate model with no genes or covariates.",
    ]
    if model.uses_genes:
        sentences += [
            "Signal was tested by permuting the response, at the 5% level.",
            "A gene's relevance is the squared length of its standardised axis projected on the "
            "model's subspace; intervals for relevance and rank come from redoing the reduction on "
            f"{settings.n_resamples} half-samples, each paired with a posterior draw.",
            "Gene effects are empirical Bayes posterior means that allow for correlation between "
            f"genes, and genes were selected at an expected false sign rate of {percent(fdr)}.",
        ]
    return " ".join([*sentences, f"Intervals are equal-tailed, with probability {percent(prob)}."])
