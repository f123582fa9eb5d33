"""Two real leukemia studies that come with the package, and a simulator with known truth.

Credit and licences for the studies are in ``bundled/README.md``.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array

__all__ = ["Simulation", "leukemia_annotation", "load_all", "load_leukemia", "simulate"]

Response = Literal["binary", "multiclass", "continuous", "survival"]

_BUNDLED = Path(__file__).with_name("bundled")


def load_leukemia() -> tuple[pd.DataFrame, pd.Series]:
    """Golub's training set: 38 samples × 3,051 probes, and each sample's "ALL" or "AML"."""
    with np.load(_BUNDLED / "leukemia.npz") as stored:
        X = _expression(stored)
        return X, pd.Series(stored["classes"], index=X.index, name="leukemia")


def leukemia_annotation() -> pd.DataFrame:
    """The `description` of each probe of `load_leukemia`, for ``gene_scores(annotation=...)``."""
    with np.load(_BUNDLED / "leukemia.npz") as stored:
        genes = pd.Index(stored["genes"], name="gene")
        return pd.DataFrame({"description": stored["descriptions"]}, index=genes)


def load_all() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Chiaretti's study of acute lymphoblastic leukemia: 128 samples × 5,000 probes, in log2.

    The probes are the most variable ones, chosen without any label. The second table has each
    sample's molecular `subtype`, `lineage` (B or T), `age` and `sex`; the last two have gaps.
    """
    samples = pd.read_csv(_BUNDLED / "all_samples.csv", dtype={"sample": str})
    with np.load(_BUNDLED / "all.npz") as stored:
        return _expression(stored), samples.set_index("sample")


def _expression(stored: Any) -> pd.DataFrame:
    return pd.DataFrame(
        stored["values"] / 10 ** stored["decimals"],
        index=pd.Index(stored["samples"], name="sample"),
        columns=pd.Index(stored["genes"], name="gene"),
    )


@dataclass(frozen=True, eq=False)
class _Population:
    """x = code(y) · effects + factors · loadings + noise, with normal factors and noise."""

    response: Response
    effects: Array  # one row per class, or a single row
    loadings: Array  # factors × genes
    noise_variance: float
    class_probabilities: Array
    censoring: float

    def draw(self, n_samples: int, rng: np.random.Generator) -> "Simulation":
        if n_samples < 1:
            raise ValueError(f"n_samples must be at least 1, got {n_samples}.")
        n_codes, n_genes = self.effects.shape
        code: Array
        if n_codes > 1:
            code = rng.multinomial(1, self.class_probabilities, size=n_samples)
        else:
            code = rng.normal(size=(n_samples, 1))
        X = rng.normal(scale=np.sqrt(self.noise_variance), size=(n_samples, n_genes))
        X += code @ self.effects + rng.normal(size=(n_samples, len(self.loadings))) @ self.loadings

        samples, genes = _ids("s", n_samples, "sample"), _ids("g", n_genes, "gene")
        whitened = self._whitened_effects()
        scores, separation = X @ whitened.T, (whitened * self.effects).sum(axis=1)
        if n_codes > 1:
            y = pd.Series(code.argmax(axis=1), samples, name="y")
            logits = scores - separation / 2 + np.log(self.class_probabilities)
            log_total = np.logaddexp.reduce(logits, axis=1, keepdims=True)
            truth = pd.DataFrame(np.exp(logits - log_total), samples)
            effects = pd.DataFrame(self.effects.T, genes)
            if self.response == "binary":
                truth, effects = truth[1].rename("truth"), effects[1].rename("effect")
        else:
            y = pd.Series(code[:, 0], samples, name="y")
            truth = pd.Series(scores[:, 0] / (1 + separation[0]), samples, name="truth")
            effects = pd.Series(self.effects[0], genes, name="effect")
            if self.response == "survival":
                y = self._survival(truth, rng)
        informative = genes[self.effects.any(axis=0)]
        return Simulation(pd.DataFrame(X, samples, genes), y, truth, effects, informative, self)

    def _whitened_effects(self) -> Array:
        """effects · Σ⁻¹, by Woodbury's identity, so that no genes × genes matrix is formed."""
        inner = self.noise_variance * np.eye(len(self.loadings)) + self.loadings @ self.loadings.T
        shared = np.linalg.solve(inner, self.loadings @ self.effects.T).T @ self.loadings
        return (self.effects - shared) / self.noise_variance

    def _survival(self, log_hazard: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
        death, loss = rng.exponential(size=(2, len(log_hazard)))
        death = death / np.exp(log_hazard)
        loss = loss * (1 - self.censoring) / self.censoring if self.censoring else np.inf
        return pd.DataFrame({"time": np.minimum(death, loss), "event": death <= loss})


@dataclass(frozen=True, eq=False)
class Simulation:
    """One simulated study and the truth behind it.

    Attributes
    ----------
    X : samples × genes.
    y : classes 0, 1, …; or values; or for survival a DataFrame of `time` and `event`.
    truth : the best prediction that the genes allow, for each sample: the probability of class 1
        (binary), of each class (multiclass, a DataFrame), the mean of y, or the log hazard.
    effects : for each gene, class 1's mean minus class 0's (binary), each class's mean
        (multiclass, a DataFrame), or the change per unit of y (survival: of the latent risk).
    informative : the genes whose effect is not zero.
    """

    X: pd.DataFrame
    y: pd.Series | pd.DataFrame
    truth: pd.Series | pd.DataFrame
    effects: pd.Series | pd.DataFrame
    informative: pd.Index
    _population: _Population

    def draw(self, n_samples: int, random_state: int | None = None) -> "Simulation":
        """An independent study of the same genes, with the same effects and correlations.

        It is independent of the first study even if `random_state` is the one given to `simulate`.
        """
        seed = np.random.SeedSequence(random_state, spawn_key=(1,))
        return self._population.draw(n_samples, np.random.default_rng(seed))

    def __repr__(self) -> str:
        return (
            f"Simulation({self._population.response}, {len(self.X)} samples × "
            f"{self.X.shape[1]} genes, {len(self.informative)} informative)"
        )


def simulate(
    n_samples: int = 100,
    n_genes: int = 1000,
    response: Response = "binary",
    *,
    n_informative: int = 20,
    effect_size: float = 0.8,
    n_factors: int = 5,
    factor_share: float = 0.3,
    n_classes: int = 3,
    prevalence: float = 0.5,
    censoring: float = 0.3,
    random_state: int | None = 0,
) -> Simulation:
    """Simulate a study of correlated genes in which a few move with the response.

    Parameters
    ----------
    n_informative : how many genes have an effect, at random places; at most all of them.
    effect_size : each effect's size, with a random sign. Given the response, a gene's standard
        deviation is 1 on average. Zero gives a study with no signal.
    n_factors, factor_share : the latent factors that correlate the genes, and the share of the
        genes' variance, given the response, that they explain.
    n_classes : for "multiclass". Classes are equally likely, and each informative gene marks one.
    prevalence : for "binary", the probability of class 1.
    censoring : for "survival", the chance that a sample of log hazard 0 is censored.
    """
    for holds, message in [
        (response in get_args(Response), f"response must be one of {get_args(Response)}"),
        (n_genes >= 1, "n_genes must be at least 1"),
        (min(n_informative, n_factors) >= 0, "n_informative and n_factors cannot be negative"),
        (n_classes >= 2, "n_classes must be at least 2"),
        (0 < prevalence < 1, "prevalence must lie between 0 and 1"),
        (0 <= factor_share < 1, "factor_share must be at least 0 and below 1"),
        (0 <= censoring < 1, "censoring must be at least 0 and below 1"),
    ]:
        if not holds:
            raise ValueError(f"{message}.")
    rng = np.random.default_rng(random_state)
    probabilities = {
        "binary": np.array([1 - prevalence, prevalence]),
        "multiclass": np.full(n_classes, 1 / n_classes),
    }.get(response, np.ones(1))
    genes = rng.permutation(n_genes)[:n_informative]
    rows = np.arange(len(genes)) % n_classes if response == "multiclass" else -1
    effects = np.zeros((len(probabilities), n_genes))
    effects[rows, genes] = effect_size * rng.choice([-1, 1], size=len(genes))
    share = factor_share if n_factors else 0.0
    loadings = rng.normal(scale=np.sqrt(share / max(n_factors, 1)), size=(n_factors, n_genes))
    population = _Population(response, effects, loadings, 1 - share, probabilities, censoring)
    return population.draw(n_samples, rng)


def _ids(prefix: str, count: int, name: str) -> pd.Index:
    return pd.Index([f"{prefix}{number:04}" for number in range(count)], name=name)
