"""One response's `Site`: the slope and level of η in a cohort, and how sure they are."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from bayesdr._util.arrays import Array
from bayesdr._util.text import counted, joined
from bayesdr.cohorts.calibration import Scores, with_guesses, with_labels, with_prevalence
from bayesdr.cohorts.class_mix import Level, guess_classes
from bayesdr.cohorts.weights import site_projection
from bayesdr.estimators.fit import Fit
from bayesdr.estimators.new_samples import NewSamples, with_far_covariates
from bayesdr.estimators.prediction import inputs_of, posterior_at
from bayesdr.estimators.profile import Profile, normal_errors
from bayesdr.estimators.profiling import at_mean, feature_slopes, features_of, profile_of
from bayesdr.estimators.site import Site
from bayesdr.samples.target import Target

#: A shift of the genes by one deviation moves a score by about this many of its own.
SCORE_SHIFT = 1.5
#: Beyond this size of shift, the cohort's own level says nothing.
LARGEST_TELLING_SHIFT = 1.0
#: A priori a cohort's mean η differs from training by this many deviations of the genes' part,
#: and by this many units of η for other reasons.
GENE_LEVEL_SD, OTHER_LEVEL_SD = 0.6, 0.3
#: The median slope on another platform and the deviation of its log; and that on the same one.
USUAL_SLOPE, SLOPE_SD, SAME_SLOPE_SD = 0.85, 0.3, 0.15
#: The deviation of a class's log odds in a cohort on the training platform.
LOG_ODDS_SD = 0.7
#: Unlabelled samples beyond this many add little to the guesses at a class mix.
MOST_UNLABELLED = 500


@dataclass(frozen=True, eq=False)
class Cohort:
    """What is known of a cohort.

    Attributes
    ----------
    new : its samples, aligned if it has shifted.
    labelled, target : the rows that have a response, and that response if there are any.
    prevalence : its class mix, if known.
    unaligned : its genes' mean before alignment, less that in training; None in other units.
    shift : the size of its shift; see `Shift`.
    """

    new: NewSamples
    labelled: Array
    target: Target | None
    prevalence: Array | None
    unaligned: Array | None
    shift: float

    @property
    def encoding(self) -> Any:
        return self.new.encoding


def site_elsewhere(fit: Fit, cohort: Cohort) -> tuple[Site, Array | None]:
    """The site of a cohort that has shifted, and its class mix if y has classes."""
    profile, new = profile_of(fit, cohort.encoding), with_far_covariates(fit, cohort.new)
    projection, notes = site_projection(
        fit, cohort.encoding.preparation, new.X, new.covariates, profile
    )
    site = replace(_neutral(fit), projection=projection, notes=notes)
    scores = _scores(fit, site, new)
    level = None
    if cohort.unaligned is not None and cohort.shift < LARGEST_TELLING_SHIFT:
        # The covariates' share in the genes' shift is no part of the reduction's columns.
        columns = cohort.unaligned @ projection.directions
        columns = columns - new.covariates.mean(axis=0) @ projection.adjustment[1:]
        chance = 1 / profile.n_samples
        level = Level(
            columns @ fit.mix(fit.posterior.flat("gamma").mean(axis=0)),
            float(np.sqrt(SCORE_SHIFT**2 * cohort.shift + chance)),
        )
    if len(cohort.encoding.response.levels):
        return _for_classes(fit, cohort, new, site, scores, level)
    site = _for_quantity(fit, profile, site, scores, level)
    if cohort.target is None:
        note = "Without labels the cohort's level is uncertain, and the intervals allow for that."
        return replace(site, notes=[*notes, note]), None
    return _labelled(site, scores, cohort), None


def site_on_same_platform(fit: Fit, cohort: Cohort) -> tuple[Site, Array | None]:
    """For a cohort that has not shifted: the model's own site, moved by a prevalence or labels."""
    site = _neutral(fit) if fit.site is None else fit.site
    if site.projection is None:
        site = replace(site, notes=[])
    if cohort.prevalence is None and cohort.target is None:
        return site, None
    scores = _scores(fit, site, with_far_covariates(fit, cohort.new))
    response, width = cohort.encoding.response, len(site.offset)
    level_sd = LOG_ODDS_SD if len(response.levels) else OTHER_LEVEL_SD * _unit(fit)
    if cohort.prevalence is not None:
        site = with_prevalence(site, scores, cohort.prevalence / response.shares)
        note = f"The class mix was given: {_mix_text(cohort, cohort.prevalence)}."
        site, level_sd = replace(site, notes=[*site.notes, note]), level_sd / 3
    if cohort.target is None:
        return site, cohort.prevalence
    if site.projection is None:
        site = replace(
            site, errors=normal_errors(np.diag([SAME_SLOPE_SD] + [level_sd] * width) ** 2)
        )
    site = _labelled(site, scores, cohort)
    if cohort.prevalence is not None or not len(response.levels):
        return site, cohort.prevalence
    return site, scores.probabilities(site).mean(axis=0)


def _for_classes(
    fit: Fit, cohort: Cohort, new: NewSamples, site: Site, scores: Scores, level: Level | None
) -> tuple[Site, Array]:
    profile, (gene_slopes, covariate_slopes) = profile_of(fit, cohort.encoding), feature_slopes(fit)
    n_samples, rng = len(new.X), np.random.default_rng([fit.seed, 5])
    labels = np.full(n_samples, -1)
    if cohort.target is not None:
        labels[cohort.labelled] = cohort.target.y
    by_covariates = new.covariates @ covariate_slopes[fit.terms.centre.size :]
    total = scores.genes + by_covariates

    # The covariates are not centred in the cohort, so they tell something of its mix.
    mean_only = Scores(
        scores.posterior,
        np.zeros((2, total.shape[1])),
        scores.rest.mean(axis=0) - np.outer([0, 1], by_covariates.mean(axis=0)),
    )
    here, in_training = mean_only.log_proba(np.zeros((1, 1 + total.shape[1])))[0]
    if level is not None:
        level = replace(level, shift=level.shift + by_covariates.mean(axis=0))
    rows = np.union1d(cohort.labelled, np.linspace(0, n_samples - 1, MOST_UNLABELLED).astype(int))
    guesses = guess_classes(
        (total - total.mean(axis=0))[rows],
        profile,
        gene_slopes + covariate_slopes,
        expected=softmax(np.log(profile.shares + 1e-6) + (here - in_training) / 2),
        prevalence=cohort.prevalence,
        level=level,
        labels=labels[rows],
        n_samples=n_samples,
        rng=rng,
    )
    site = with_guesses(site, scores.take(rows), guesses, labels[rows])
    mix, notes = cohort.prevalence, list(site.notes)
    if mix is None:
        mix = scores.probabilities(site).mean(axis=0)
        sd = np.sqrt(guesses.weights @ np.square(guesses.mixes - guesses.weights @ guesses.mixes))
        notes.append(
            f"The class mix is unknown, and was estimated as {_mix_text(cohort, mix)}, give or "
            f"take {100 * sd.max():.0f} points. The intervals allow for that."
        )
    else:
        notes.append(f"The class mix was given: {_mix_text(cohort, mix)}.")
    if cohort.target is not None:
        notes.append(_labels_text(cohort))
    return replace(site, notes=notes), mix


def _for_quantity(
    fit: Fit, profile: Profile, site: Site, scores: Scores, level: Level | None
) -> Site:
    """Before any label, for a continuous response or survival."""
    usual_sd = np.sqrt(profile.variance_along(feature_slopes(fit)[0]))
    # Scores that scatter more than in training have gained noise, not signal.
    carried = min(scores.genes.std() / max(usual_sd, 1e-12), 1e6)
    slope = USUAL_SLOPE / max(carried, 1)
    mean, variance = 0.0, (GENE_LEVEL_SD * usual_sd) ** 2
    if level is not None:
        weight = GENE_LEVEL_SD**2 / (GENE_LEVEL_SD**2 + level.error**2)
        mean, variance = weight * level.shift.item(), (1 - weight) * variance
    variance += (OTHER_LEVEL_SD * _unit(fit)) ** 2
    if "cohort_sd" in fit.posterior.draws:
        variance = max(variance, np.square(fit.posterior.flat("cohort_sd")).mean())
    return replace(
        site,
        slope=slope,
        offset=np.array([mean]),
        errors=normal_errors(np.diag([SLOPE_SD**2, variance])),
        noise=float(usual_sd * np.sqrt(1 - (slope * carried) ** 2) / 2),
    )


def _labelled(site: Site, scores: Scores, cohort: Cohort) -> Site:
    assert cohort.target is not None
    site = with_labels(site, scores.take(cohort.labelled), cohort.target)
    return replace(site, notes=[*site.notes, _labels_text(cohort)])


def _neutral(fit: Fit) -> Site:
    width = fit.posterior.flat("intercept")[0].size
    return Site(None, 1.0, np.zeros(width), np.zeros((1, 1 + width)))


def _scores(fit: Fit, site: Site, new: NewSamples) -> Scores:
    """The samples' η by the site's projection, before its slope and offset."""
    assert new.encoding is not None
    inputs = inputs_of(replace(fit, site=replace(site, slope=1.0)), new)
    posterior = at_mean(posterior_at(replace(site, tilt=np.empty(0)), fit.posterior))
    genes = (features_of(inputs) - profile_of(fit, new.encoding).mean) @ feature_slopes(fit)[0]
    return Scores(posterior, genes, posterior.eta(inputs).reshape(genes.shape) - genes)


def _unit(fit: Fit) -> float:
    """The scale of η: the deviation of a continuous y, and otherwise 1."""
    return float(fit.posterior.constants.get("unit", 1.0))


def _mix_text(cohort: Cohort, mix: Array) -> str:
    pairs = zip(cohort.encoding.response.levels, mix, strict=True)
    return joined(f"{share:.0%} {level}" for level, share in pairs)


def _labels_text(cohort: Cohort) -> str:
    return f"The level and the slope were set with {counted(len(cohort.labelled), 'label')}."
