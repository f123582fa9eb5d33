"""Repeat a poor run of NUTS more carefully."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil

from bayesdr.glm.nuts import Settings
from bayesdr.glm.posterior import HIGHEST_RHAT, Posterior

CAREFUL_ACCEPTS = (0.99, 0.999)
MOST_RERUNS = 2
MOST_THINNING = 6
HIGHEST_USABLE_RHAT = 1.05


def until_sound(run: Callable[[Settings], Posterior], settings: Settings) -> Posterior:
    """Sample, and then at most twice more.

    If the chains disagree, or the effective sample size is under a quarter of the draws, the
    chains are made longer and are thinned to the draws asked for. After divergences, or chains
    that are far apart, they start afresh with twice the tuning; divergences make steps smaller.
    """
    draws, chains = settings.draws, settings.chains
    posterior = whole = run(settings)
    length = 1  # of the chains of `whole`, in multiples of `draws`
    for attempt in range(1, MOST_RERUNS + 1):
        found, accept, wanted = posterior.diagnostics(), settings.target_accept, length
        if found["divergences"]:
            accept = next((higher for higher in CAREFUL_ACCEPTS if higher > accept), accept)
        shortfall = draws * chains / 4 / max(min(found["min_ess_bulk"], found["min_ess_tail"]), 1)
        # Short chains have a high R-hat by chance.
        if shortfall > 1 or found["max_rhat"] > max(HIGHEST_RHAT, 1 + 10 / draws):
            enough = 0 if found["divergences"] else ceil(1.5 * shortfall * length)
            wanted = min(max(enough, length + 1), MOST_THINNING)
        if (accept, wanted) == (settings.target_accept, length):
            break
        if found["divergences"] or found["max_rhat"] > HIGHEST_USABLE_RHAT:
            settings = replace(settings, target_accept=accept)
            whole = run(replace(settings, draws=wanted * draws, tune=2 * settings.tune))
        else:
            more = replace(settings, draws=(wanted - length) * draws, attempt=attempt)
            whole = whole.followed_by(run(more))
        length, posterior = wanted, whole.thin(draws * chains)
        # Divergences in the draws that are dropped must still be reported.
        diverging = whole.stats["diverging"].reshape(chains, draws, length).any(axis=2)
        posterior = replace(posterior, stats=posterior.stats | {"diverging": diverging})
    return posterior
