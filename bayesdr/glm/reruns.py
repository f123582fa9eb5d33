"""Repeat a poor run of NUTS more carefully."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil

from bayesdr.glm.nuts import Settings
from bayesdr.glm.posterior import HIGHEST_RHAT, Posterior

CAREFUL_ACCEPTS = (0.99, 0.999)
MOST_RERUNS = 2
MOST_THINNING = 6


def until_sound(run: Callable[[Settings], Posterior], settings: Settings) -> Posterior:
    """Sample, and then at most twice more, with twice the tuning.

    After divergences the steps are smaller. If the chains disagree, or the effective sample size
    is under a quarter of the draws, the chains are longer and are thinned to the draws asked for.
    """
    draws, chains = settings.draws, settings.chains
    posterior, accept, longer = run(settings), settings.target_accept, 1
    for _ in range(MOST_RERUNS):
        found, tried = posterior.diagnostics(), (accept, longer)
        ess = min(found["min_ess_bulk"], found["min_ess_tail"])
        shortfall = draws * chains / 4 / max(ess, 1)
        if found["divergences"]:
            accept = next((higher for higher in CAREFUL_ACCEPTS if higher > accept), accept)
        # Short chains have a high R-hat by chance.
        if shortfall > 1 or found["max_rhat"] > max(HIGHEST_RHAT, 1 + 10 / draws):
            wanted = 0 if found["divergences"] else ceil(1.5 * shortfall * longer)
            longer = min(max(wanted, longer + 1), MOST_THINNING)
        if (accept, longer) == tried:
            break
        again = run(
            replace(settings, draws=longer * draws, tune=2 * settings.tune, target_accept=accept)
        )
        # Divergences in the draws that are dropped must still be reported.
        diverging = again.stats["diverging"].reshape(chains, draws, longer).any(axis=2)
        again = again.thin(draws * chains)
        posterior = replace(again, stats=again.stats | {"diverging": diverging})
    return posterior
