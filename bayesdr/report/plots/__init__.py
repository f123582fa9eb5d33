"""Plots of fitted models and their predictions. Each returns its matplotlib Figure.

pyplot does not hold on to the figures: a notebook shows the one that a cell returns, and a script
saves it with ``figure.savefig``.
"""

from bayesdr.report.plots.choice import comparison, signature
from bayesdr.report.plots.genes import gene_forest, gene_ranks, heatmap
from bayesdr.report.plots.model import eigenvalues, terms, weights
from bayesdr.report.plots.performance import calibration, predicted, risk_groups, roc
from bayesdr.report.plots.quality import quality
from bayesdr.report.plots.samples import probabilities, survival_curves
from bayesdr.report.plots.sets import set_forest
from bayesdr.report.plots.validation import cohorts, decision_curve

__all__ = [
    "calibration",
    "cohorts",
    "comparison",
    "decision_curve",
    "eigenvalues",
    "gene_forest",
    "gene_ranks",
    "heatmap",
    "predicted",
    "probabilities",
    "quality",
    "risk_groups",
    "roc",
    "set_forest",
    "signature",
    "survival_curves",
    "terms",
    "weights",
]
