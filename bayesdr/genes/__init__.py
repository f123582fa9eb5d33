"""Gene scores, gene sets, the global test for signal, and the regression of whole profiles."""

from bayesdr.genes.detection import HigherCriticism, higher_criticism
from bayesdr.genes.profiles import ProfileRegression, profile_regression
from bayesdr.genes.set_files import read_gene_sets

__all__ = [
    "HigherCriticism",
    "ProfileRegression",
    "higher_criticism",
    "profile_regression",
    "read_gene_sets",
]
