"""The saved form of what a model knows about cohorts.

preparation
    As in `saving.preparation`; and platforms, a list, if the model was fitted to several cohorts
    or adapted to one.
platform
    name, n_samples: the cohort's name, and how many of its samples it was learned from.
    preparation: the cohort's own, as in `saving.preparation`.
    source: for each of the model's genes, its place among the cohort's kept genes, or −1.
    multiplier: for each of the model's genes, what the cohort's centred value is multiplied by.
profile (the training samples as a whole; features are the cross-fitted terms, then the covariates)
    n_samples; class_shares; feature_means, by class; feature_covariance, within classes.
    class_spreads: each class's scatter of the linear predictor, relative to that covariance.
    covariate_limits: the lowest and the highest encoded values that are not far out.
    factor_weights: the most weight, and the most harmless weight, for the genes' shared factors.
    gene_slopes, gene_variance: of the novelty's genes in y and the covariates, and around that.
    reach: the furthest sample along those slopes. dimensions: the residuals' effective number.
    block_covariance: of the blocks' parts of the linear predictor, if there are blocks.
    block_signal: each block's share of the classes' separation, if there are classes too.
    one_class_cohorts: the names of the training cohorts in which y did not vary.
site (only in an adapted model)
    directions, adjustment: the cohort's own version of the reduction's, if it has one.
    slope, offset: of the linear predictor. errors: draws of those in log slope and offset.
    noise: a further deviation of the linear predictor. notes: what was done.
    tilt: added to the middle classes' log probabilities, if one predictor serves many classes.
"""

from typing import Any

import pandas as pd

from bayesdr.estimators.profile import GeneProfile, Profile
from bayesdr.estimators.site import Site
from bayesdr.preparation import Preparation
from bayesdr.preparation.cohorts import AlignedPreparation, Platform
from bayesdr.reduction.base import Projection
from bayesdr.saving.preparation import read_preparation, write_preparation

type Saved = dict[str, Any]


def write_any_preparation(preparation: Preparation) -> Saved:
    saved = write_preparation(preparation)
    if isinstance(preparation, AlignedPreparation):
        saved["platforms"] = [
            {
                "name": platform.name,
                "n_samples": platform.n_samples,
                "preparation": write_preparation(platform.preparation),
                "source": platform.source,
                "multiplier": platform.multiplier,
            }
            for platform in preparation.platforms
        ]
    return saved


def read_any_preparation(saved: Saved) -> Preparation:
    platforms = [
        Platform(
            each["name"],
            read_preparation(each["preparation"]),
            each["source"],
            each["multiplier"],
            int(each["n_samples"]),
        )
        for each in saved.get("platforms", [])
    ]
    preparation = read_preparation(saved)
    return AlignedPreparation.around(preparation, platforms) if platforms else preparation


def write_profile(profile: Profile | None) -> Saved | None:
    if profile is None:
        return None
    return {
        "n_samples": profile.n_samples,
        "class_shares": profile.shares,
        "feature_means": profile.means,
        "feature_covariance": profile.covariance,
        "class_spreads": profile.class_spreads,
        "covariate_limits": profile.covariate_limits,
        "factor_weights": profile.factor_weights,
        "gene_slopes": profile.genes.slopes,
        "reach": profile.genes.reach,
        "gene_variance": profile.genes.variance,
        "dimensions": profile.genes.dimensions,
        "block_covariance": profile.block_covariance,
        "block_signal": profile.block_signal,
        "one_class_cohorts": pd.Index(profile.one_class_cohorts, dtype=object),
    }


def read_profile(saved: Saved | None) -> Profile | None:
    if saved is None:
        return None
    return Profile(
        int(saved["n_samples"]),
        saved["class_shares"],
        saved["feature_means"],
        saved["feature_covariance"],
        saved["class_spreads"],
        saved["covariate_limits"],
        saved["factor_weights"],
        GeneProfile(
            saved["gene_slopes"],
            float(saved["reach"]),
            saved["gene_variance"],
            float(saved["dimensions"]),
        ),
        saved.get("block_covariance"),
        saved.get("block_signal"),
        [str(name) for name in saved["one_class_cohorts"]],
    )


def write_site(site: Site | None) -> Saved | None:
    if site is None:
        return None
    return {
        "directions": site.projection and site.projection.directions,
        "adjustment": site.projection and site.projection.adjustment,
        "slope": site.slope,
        "offset": site.offset,
        "errors": site.errors,
        "noise": site.noise,
        "tilt": site.tilt,
        "notes": pd.Index(site.notes, dtype=object),
    }


def read_site(saved: Saved | None) -> Site | None:
    if saved is None:
        return None
    projection = None
    if saved.get("directions") is not None:
        projection = Projection(saved["directions"], saved["adjustment"])
    return Site(
        projection,
        float(saved["slope"]),
        saved["offset"],
        saved["errors"],
        float(saved["noise"]),
        saved["tilt"],
        [str(note) for note in saved["notes"]],
    )
