"""Repeat or continue a poor run of NUTS."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil

from bayesdr.glm.nuts import Settings
from bayesdr.glm.posterior import HIGHEST_RHAT, Posterior

CAREFUL_ACCEPTS = (0.99, 0.999)
MOST_RERUNS = 3
MOST_THINNING = 6
HIGHEST_USABLE_RHAT = 1.05


def until_sound(run: Callable[[Settings], Posterior], first: Settings) -> Posterior:
    """Sample, and then at most three times more.

    After divergences the chains start afresh, with smaller steps and twice the tuning. If they
    disagree, or the effective sample size is under a quarter of the draws, they are made longer
    and are thinned to the draws asked for.
    """
    draws, chains, accept = first.draws, first.chains, first.target_accept
    posterior = whole = run(first)
    length = 1  # of the chains of `whole`, in multiples of `draws`
    for attempt in range(1, MOST_RERUNS + 1):
        found = posterior.diagnostics()
        higher = [careful for careful in CAREFUL_ACCEPTS if careful > accept]
        wanted = _length_wanted(found, length, draws, chains)
        afresh = replace(first, tune=2 * first.tune, target_accept=accept, attempt=attempt)
        if found["divergences"] and higher:
            accept = higher[0]
            whole = run(replace(afresh, draws=length * draws, target_accept=accept))
        elif wanted == length:
            break
        elif found["max_rhat"] > HIGHEST_USABLE_RHAT:
            whole, length = run(replace(afresh, draws=wanted * draws)), wanted
        else:
            more = run(replace(afresh, draws=(wanted - length) * draws, tune=first.tune))
            whole, length = whole.followed_by(more), wanted
        # Divergences in the draws that are dropped must still be reported.
        diverging = whole.stats["diverging"].reshape(chains, draws, length).any(axis=2)
        posterior = whole.thin(draws * chains)
        posterior = replace(posterior, stats=posterior.stats | {"diverging": diverging})
    return posterior


def _length_wanted(found: dict[str, float], length: int, draws: int, chains: int) -> int:
    shortfall = draws * chains / 4 / max(min(found["min_ess_bulk"], found["min_ess_tail"]), 1)
    # Short chains have a high R-hat by chance.
    if shortfall <= 1 and found["max_rhat"] <= max(HIGHEST_RHAT, 1 + 10 / draws):
        return length
    return min(max(ceil(1.5 * shortfall * length), length + 1), MOST_THINNING)
