"""A fitted model as a score that someone can work out in a spreadsheet."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed, option
from bayesdr._util.text import counted, plain
from bayesdr.cohorts.straightening import Line, straightened
from bayesdr.estimators.fitted import Fitted
from bayesdr.glm import RandomIntercept
from bayesdr.glm.components import CovariateSlopes, GeneTerms, Intercept
from bayesdr.preparation import Preparation
from bayesdr.preparation.block import Block
from bayesdr.preparation.cohorts import AlignedPreparation, Platform
from bayesdr.preparation.factors import FollowFactors
from bayesdr.study.covariates import Covariate

INTERCEPT = "(intercept)"
SHOWN_TERMS = 12


@dataclass(frozen=True, eq=False, repr=False)
class Equation:
    """score = intercept + Σ coefficient × gene + Σ coefficient × covariate.

    With three or more classes, or several responses, there is a score for each: `intercept` is then
    a Series, and the coefficients have a column for each.

    Attributes
    ----------
    coefficients : by gene, for its value after the `steps`; for logged data, the value as it is.
    covariates : by covariate, in its own unit. "name[level]" is 1 for that level, and otherwise 0.
    steps : what to do to a gene's value first, and how to read the score, in sentences.
    error : how far its probabilities were from the model's at most, on the training samples, or
        else on made-up ones like them. It is zero for other responses.
    table : all of this in one table, with what the steps need to know of each gene.
    """

    intercept: Any
    coefficients: Any
    covariates: Any
    steps: list[str]
    error: float
    table: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __repr__(self) -> str:
        genes, covariates = pd.DataFrame(self.coefficients), pd.DataFrame(self.covariates)
        lines = []
        for k, intercept in enumerate(np.atleast_1d(self.intercept)):
            name = "score" if genes.shape[1] == 1 else f"score[{plain(genes.columns[k])}]"
            largest = np.argsort(-genes.iloc[:, k].abs().to_numpy(), kind="stable")[:SHOWN_TERMS]
            terms = [*covariates.iloc[:, k].items(), *genes.iloc[largest, k].items()]
            lines.append(f"{name} = {intercept:.6g}")
            lines += [
                f"    {'-' if value < 0 else '+'} {abs(value):.6g} × {plain(term)}"
                for term, value in terms
            ]
            if len(genes) > SHOWN_TERMS:
                lines.append(f"    + … {counted(len(genes) - SHOWN_TERMS, 'more gene')}, in .table")
        return "\n".join([*lines, "", *map(plain, self.steps)])


def equation(model: Any, cohort: Any = None) -> Equation:
    """The model as an intercept and a coefficient for each gene and covariate.

    Class probabilities are averaged over the posterior, which makes them less extreme than the mean
    coefficients would. The equation is the logistic or softmax model that comes nearest to them.
    For other responses its score is the prediction itself. It does not hold back unusual samples.

    Parameters
    ----------
    model : a fitted estimator: a whole model, a panel's or an adapted one.
    cohort : for a model fitted to several cohorts, the one whose numbers the equation is to take.

    Returns
    -------
    Equation

    Examples
    --------
    >>> found = model.equation()
    >>> score = found.intercept + X_new @ found.coefficients
    >>> probability = 1 / (1 + np.exp(-score))
    """
    fitted: Fitted = model._fitted
    _refuse_curved(fitted)
    encoding, platform = fitted.encoding, _platform(fitted.encoding.preparation, cohort)
    name = None if platform is None else platform.name
    lines = [straightened(fit, encoding, name) for fit in fitted.fits]
    line = Line(*(np.hstack(parts) for parts in zip(*lines, strict=True)))
    preparation, slopes, intercept = encoding.preparation, line.genes, line.intercept
    genes = np.arange(len(slopes))
    if platform is not None:
        # aligned = mean + (x − the cohort's mean) × multiplier
        intercept = intercept + preparation.mean @ slopes
        genes, preparation = platform.source[platform.measured], platform.preparation
        slopes = (slopes * platform.multiplier[:, None])[platform.measured]
        intercept = intercept - preparation.mean[genes] @ slopes
        if any(map(_reads_other_genes, preparation.parts)):
            # The cohort's other genes have no weight, but help to normalise or fill a sample.
            others = np.setdiff1d(np.arange(len(preparation.mean)), genes)
            genes, slopes = np.append(genes, others), np.pad(slopes, ((0, len(others)), (0, 0)))
    if not fitted.fits[0].terms.names:
        genes, slopes = genes[:0], slopes[:0]
    names, scales, centres = _covariate_units(encoding.covariates)
    by_covariate = line.covariates / scales[:, None]
    intercept = intercept - centres @ by_covariate

    response: Any = encoding.response
    scores = list(response.names)
    if len(response.levels) > 2:
        order = response.codes(response.classes)
        intercept, slopes, by_covariate = intercept[order], slopes[:, order], by_covariate[:, order]
        scores = list(response.classes)
    parts = (
        pd.Series(intercept, scores, name="intercept"),
        pd.DataFrame(slopes, preparation.genes[genes], scores),
        pd.DataFrame(by_covariate, pd.Index(names, name="covariate"), scores),
    )
    steps = _steps(preparation, genes) + _covariate_steps(encoding.covariates) + _reading(response)
    table = _table(*parts, _gene_columns(preparation).iloc[genes], steps)
    error = float(line.error.max())
    if len(scores) > 1:
        return Equation(*parts, steps, error, table)
    single = (part.iloc[:, 0].rename("coefficient") for part in parts[1:])
    return Equation(float(intercept[0]), next(single), next(single), steps, error, table)


def _reads_other_genes(part: Block) -> bool:
    fills = any(isinstance(step, FollowFactors) for step in part.steps)
    return fills or part.scale not in ("logged", "as_is")


def _refuse_curved(fitted: Fitted) -> None:
    if fitted.fits[0].terms.degree > 1:
        raise ValueError(f"With {option('degree', 2)} the model is not a sum over the genes.")
    for part in fitted.fits[0].posterior.components:
        by_cohort = isinstance(part, RandomIntercept) and not part.column
        if not (by_cohort or isinstance(part, Intercept | CovariateSlopes | GeneTerms)):
            raise ValueError(
                f"An equation cannot hold the component {part!r}. Fit the model with its "
                "variables as plain covariates."
            )


def _platform(preparation: Preparation, cohort: Any) -> Platform | None:
    if not isinstance(preparation, AlignedPreparation):
        if cohort is not None:
            raise ValueError(f"{option('cohort')} was given, but the model has no cohorts.")
        return None
    if cohort is None and len(preparation.platforms) > 1:
        raise ValueError(
            f"Each cohort has its own scale, and so its own equation. Name one of "
            f"{listed(preparation.cohort_names, 20)} with {option('cohort')}, or adapt the model "
            "to a new cohort first."
        )
    return preparation.platforms[0] if cohort is None else preparation.platform(cohort)


def _covariate_units(covariates: list[Covariate]) -> tuple[list[str], Array, Array]:
    """Each encoded column's name, and the scale and centre in (value − centre) / scale."""
    names, scales, centres = [], [], []
    for covariate in covariates:
        names += covariate.columns
        if covariate.slope is not None:
            scales.append(covariate.slope.sd)
            centres.append(covariate.slope.mean)
        scales += [1.0] * len(covariate.shares)
        centres += list(covariate.shares)
    return names, np.array(scales), np.array(centres)


def _steps(preparation: Preparation, genes: Array) -> list[str]:
    steps = []
    for part in preparation.parts if genes.size else []:
        subject = f"each gene of the block {part.name}" if part.name else "each gene"
        steps.append(f"Take the value x of {subject}, on the scale that the model was given.")
        if len(part.columns) > len(part.offered):
            steps.append("Where several columns have one gene's name, x is their mean.")
        if part.libraries is not None:
            steps.append(
                "A sample's library size is its median of x / `usual_share`, over the genes that "
                "have one."
                if part.libraries.anchors.size
                else "A sample's library size is its total over all genes, listed here or not."
            )
        steps += [step.sentence() for step in part.steps]
    return steps


def _covariate_steps(covariates: list[Covariate]) -> list[str]:
    if not any(covariate.indicated for covariate in covariates):
        return []
    return ["For a covariate written name[level], x is 1 at that level, and otherwise 0."]


def _reading(response: Any) -> list[str]:
    total = "The score is the intercept plus the sum of coefficient × x."
    if len(response.levels) == 2:
        return [total, f"The probability of {response.levels[1]} is 1 / (1 + exp(−score))."]
    if len(response.levels):
        return [total, "A class's probability is exp(its score) over the sum of exp(score)."]
    if response.kind == "survival":
        return [total, "It is the risk score: exp(a difference in score) is a hazard ratio."]
    return [total, "It is the predicted value."]


def _gene_columns(preparation: Preparation) -> pd.DataFrame:
    """What the steps need to know of each kept gene."""
    tables = []
    for part in preparation.parts:
        columns = {name: values for step in part.steps for name, values in step.columns().items()}
        if part.libraries is not None and part.libraries.anchors.size:
            shares = np.full(len(part.offered), np.nan)
            shares[part.libraries.anchors] = part.libraries.profile
            columns = {"usual_share": shares[part.kept]} | columns
        named = {"block": part.name} if part.name else {}
        tables.append(pd.DataFrame(named | columns, range(len(part.kept))))
    return pd.concat(tables).set_axis(preparation.genes)


def _table(
    intercept: pd.Series,
    genes: pd.DataFrame,
    covariates: pd.DataFrame,
    about_genes: pd.DataFrame,
    steps: list[str],
) -> pd.DataFrame:
    """A row for the intercept, each covariate and each gene, with the steps beside the first."""
    parts = {"intercept": intercept.to_frame(INTERCEPT).T, "covariate": covariates, "gene": genes}
    table = pd.concat(parts.values())
    several = table.shape[1] > 1
    table.columns = [f"coefficient[{name}]" if several else "coefficient" for name in table.columns]
    table.insert(0, "kind", np.repeat(list(parts), [len(part) for part in parts.values()]))
    first_gene = len(table) - len(genes)
    extra = about_genes.set_axis(range(first_gene, len(table))).reindex(range(len(table)))
    table = pd.concat([table, extra.set_axis(table.index)], axis=1).rename_axis("term")
    numbered = [f"{k}. {step}" for k, step in enumerate(steps, 1)]
    # A panel may have fewer rows than there are steps.
    cells = [" ".join(some) for some in np.array_split(numbered, min(len(table), len(numbered)))]
    return table.assign(how_to_use=cells + [""] * (len(table) - len(cells)))
