"""Small studies with known effects."""

import numpy as np


def noise(rng, n=40, genes=600, k=4):
    """Genes of variance about 1, half of it from k factors."""
    shared = rng.normal(size=(n, k)) @ rng.normal(size=(k, genes)) / np.sqrt(max(k, 1))
    return (shared + rng.normal(size=(n, genes))) / np.sqrt(2)


def sparse(rng, genes=600, size=1.0):
    return np.where(np.arange(genes) < genes // 10, rng.normal(0, size, genes), 0)


def record(effects, truth):
    """True finds, the false share, and the coverage of the top 30."""
    mean, chosen, (lower, upper) = effects.mean[0], effects.selected(0.1)[0], effects.interval(0.9)
    right = (mean * truth > 0)[chosen]
    order = np.argsort(-abs(mean) / effects.scale.clip(1e-9))
    covered = ((lower[0] <= truth) & (truth <= upper[0]))[order]
    return right.sum(), (~right).sum() / max(len(right), 1), covered[:30].mean()
