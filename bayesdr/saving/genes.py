"""The saved form of the genes' effects, and of the reduction redone on half-samples.

effects (arrays are contrasts × genes, unless said)
    p_zero: the probability that an effect is zero.
    mean_if_not_zero, sd_if_not_zero: its normal distribution otherwise.
    residual_sd: by gene.
    heterogeneity: I² between cohorts; left out for one cohort.
    label: what the effects measure, only if it is not what the response says.
resamples
    directions: genes × half-samples × m, a basis of the subspace that the model uses.
    adjustment: (1 + covariates) × half-samples × m, what is subtracted from each projection.
    mixes: half-samples × m × outputs, from that basis to coefficients.
    gene_sd: by gene.
    in_half: half-samples × training samples; only in a file that holds the training samples.
"""

from typing import Any

from bayesdr.genes.posterior import Effects
from bayesdr.genes.relevance import Resamples

type Saved = dict[str, Any]


def write_effects(effects: Effects) -> Saved:
    return {
        "p_zero": effects.null,
        "mean_if_not_zero": effects.center,
        "sd_if_not_zero": effects.spread,
        "residual_sd": effects.scale,
        "heterogeneity": effects.heterogeneity,
        "label": effects.label,
    }


def read_effects(saved: Saved) -> Effects:
    return Effects(
        saved["p_zero"],
        saved["mean_if_not_zero"],
        saved["sd_if_not_zero"],
        saved["residual_sd"],
        saved.get("heterogeneity"),
        saved.get("label"),
    )


def migrate_effects(old: Saved, survival: bool) -> Saved:
    """In format 1, a survival effect was the gene's slope on the martingale residual."""
    label = "per excess event" if survival else None
    return write_effects(
        Effects(old["null"], old["center"], old["spread"], old["scale"], label=label)
    )


def write_resamples(resamples: Resamples, samples: bool) -> Saved:
    """`samples` says whether the file holds the training samples."""
    return {
        "directions": resamples.directions,
        "adjustment": resamples.adjustment,
        "mixes": resamples.mixes,
        "gene_sd": resamples.sd,
        "in_half": resamples.inside if samples else None,
    }


def read_resamples(saved: Saved) -> Resamples:
    parts = saved["directions"], saved["adjustment"], saved["mixes"]
    return Resamples(*parts, saved.get("in_half"), saved["gene_sd"])


def migrate_resamples(old: Saved, samples: bool) -> Saved:
    """Format 1 kept which samples were in each half even without the samples; that is dropped."""
    parts = (old[name] for name in ("directions", "adjustment", "mixes", "inside", "sd"))
    return write_resamples(Resamples(*parts), samples)
