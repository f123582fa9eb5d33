"""The steps of a reading that concern the design: the response, covariates, groups and cohorts."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import advice, listed, option
from bayesdr._util.text import counted
from bayesdr.responses import Kind, learn_response
from bayesdr.samples.target import Target
from bayesdr.study.aligned import Aligned
from bayesdr.study.association import normal_scores
from bayesdr.study.checks import leaving_out, noting
from bayesdr.study.confounding import gaps_confound, share_explained
from bayesdr.study.covariates import Covariate
from bayesdr.study.reading import Finding, Treatment, about_samples
from bayesdr.study.totals import refuse_unclear_totals, with_depth_read
from bayesdr.study.treatments import is_named_like_batch, treatment_of

#: So few groups, whose samples count for so little, are more likely studies than patients.
FEW_GROUPS, LITTLE_WEIGHT = 20, 0.25
MOST_RANKED = 1000


def read_design(
    data: Aligned, genes: Array, kind: Kind | None, as_levels: Collection[str]
) -> Aligned:
    """Mend wild responses, type the covariates, and say what the design allows.

    `genes` is a sketch of X. The checks read y, but none chooses among genes.
    """
    response = learn_response(data.y, kind)

    def targets(data: Aligned) -> list[Target]:
        no_covariates = np.empty((len(data.y), 0))
        return response.targets(data.y, no_covariates, data.group_codes, data.cohort_codes)

    def y_columns(data: Aligned) -> Array:
        return normal_scores(np.hstack([target.columns for target in targets(data)]))

    targets(data)  # refuses values that are not of the response's kind
    mended, notes = response.mended(data.y)
    findings = [about_samples("response", text, samples) for text, samples in notes.items()]
    data = noting(replace(data, y=mended), *findings)
    if _has_counts(data):
        refuse_unclear_totals(data, y_columns(data))
        data = with_depth_read(data, y_columns(data))
    if data.covariates.shape[1]:
        # In a large study no single value sways a test, and ranking every gene would be slow.
        genes = normal_scores(genes) if len(genes) <= MOST_RANKED else genes
        data = _read_covariates(data, genes, y_columns(data), as_levels)
    data = noting(data, *_about_groups(data, targets(data)[0]))
    if data.covariates.shape[1] or data.cohorts is not None or data.batches is not None:
        data = noting(data, *_about_batches(data, y_columns(replace(data, cohorts=None))))
    return data


def _has_counts(data: Aligned) -> bool:
    reading = data.reading.scale
    return reading is not None and any(scale.name == "counts" for scale in reading.scales.values())


def _read_covariates(data: Aligned, genes: Array, y: Array, as_levels: Collection[str]) -> Aligned:
    samples = data.matrix.samples
    treatments: dict[str, Treatment] = {}
    findings, gaps, confounders = [], {}, []
    for name, column in data.covariates.items():
        treatments[name] = "levels"
        if name not in as_levels:
            treatments[name], found = treatment_of(column, genes, y, data.group_codes)
            findings += found
        covariate = Covariate.learn(column, treatments[name])
        if (wild := covariate.wild(column)).any():
            sentence = (
                f"Covariate {name!r} is far outside its usual range, and was taken as missing, in "
                f"{counted(wild.sum(), 'sample')}"
            )
            findings.append(about_samples("covariates", sentence, samples[wild]))
        gaps[name] = wild | column.isna().to_numpy()
        if gaps[name].any() and gaps_confound(covariate.encode(column), gaps[name], genes, y):
            confounders.append(name)
    lacking = pd.DataFrame(gaps)
    dropped = lacking[confounders].any(axis=1).to_numpy()
    if n_filled := int(lacking[~dropped].sum().sum()):
        text = f"{counted(n_filled, 'missing covariate value')} got the training average."
        findings.append(Finding("covariates", text))
    data = noting(replace(data, reading=replace(data.reading, treatments=treatments)), *findings)
    return _without_unadjustable(data, dropped, confounders) if confounders else data


def _without_unadjustable(data: Aligned, dropped: Array, confounders: list[str]) -> Aligned:
    """Leave out the samples that lack a confounder, if a study remains."""
    why = (
        "It goes with both the response and the genes, so samples without it would make genes seem "
        "to follow the response."
    )
    is_discrete = data.y.nunique() <= len(data.y) / 4
    loses_class = (data.y[~dropped].nunique() < data.y.nunique())[is_discrete].any()
    if dropped.mean() > 0.6 or (loses_class and dropped.mean() > 0.1):
        raise ValueError(
            f"Covariate {listed(confounders)} is missing in {dropped.sum():,} of "
            f"{len(dropped):,} samples. {why} Too little is left without them: fill in the values, "
            "or leave the covariate out."
        )
    which = f"without a value of covariate {listed(confounders)}"
    return leaving_out(data, dropped, which, f"{why} Fill it in to keep them.")


def _about_groups(data: Aligned, target: Target) -> list[Finding]:
    n_samples, n_groups, weight = len(data.y), data.groups.nunique(), target.weights.sum()
    if n_groups == n_samples:
        return [Finding("groups", "Each sample counts as a different patient or specimen.")]
    text = f"The samples form {n_groups:,} groups, which stay together in every split."
    if n_groups > FEW_GROUPS or weight > LITTLE_WEIGHT * n_samples:
        return [Finding("groups", text)]
    text += (
        f" A group's samples count as replicates, so the {n_samples:,} samples weigh as "
        f"{weight:.0f} in all. If the groups are studies, sites or batches rather than patients, "
        f"give them as {option('cohorts')} instead."
    )
    return [Finding("groups", text, is_warning=True)]


def _about_batches(data: Aligned, y: Array) -> list[Finding]:
    """Name each covariate with levels, the cohorts and each unused batch, if it follows y."""
    adjusted = "Genes are judged within its levels, which costs power."
    candidates = [
        (f"Covariate {name!r}", data.covariates[name], adjusted, is_named_like_batch(name))
        for name, treatment in data.reading.treatments.items()
        if treatment != "slope"
    ]
    if data.cohorts is not None:
        remedy = "Only differences within a cohort can be put down to the response."
        candidates.append(("The cohort", data.cohorts, remedy, True))
    for name, column in [] if data.batches is None else data.batches.items():
        how = advice(
            f"give it as a covariate ({option('covariates', name)})",
            f"add {option('covariate', name)}",
        )
        remedy = f"It is not in the model, so what seems signal may be its effect: {how}."
        candidates.append((f"The sample table's column {name!r}", column, remedy, True))
    findings = []
    for what, labels, remedy, is_warning in candidates:
        if share := share_explained(labels, y, data.group_codes):
            text = f"{what} follows the response: it explains {share:.0%} of it. {remedy}"
            findings.append(Finding("covariates", text, is_warning=is_warning))
    return findings
