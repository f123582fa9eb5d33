"""What a fitted model found, in words and tables. The summary and the report both read from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.text import cell, counted, fixed, percent, plain, rounded
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.fit import Fit
from bayesdr.evaluation import CrossValidation
from bayesdr.evaluation.comparison import LEVEL
from bayesdr.report.responses import fit_of, gene_descriptions, rows_of

METRICS = {
    "error_rate": "Error rate",
    "balanced_error": "Balanced error",
    "auc": "AUC",
    "brier": "Brier score",
    "calibration_error": "Calibration error",
    "r2": "R²",
    "rmse": "Root mean squared error",
    "coverage": "Coverage of {prob} intervals",
    "concordance": "Concordance",
    "log_loss": "Log loss",
}


@dataclass(frozen=True, eq=False)
class Findings:
    """The findings for one of a model's responses. `validation` is None without the samples."""

    model: BayesDR
    response: str
    validation: CrossValidation | None
    prob: float
    fdr: float
    annotation: Any

    @classmethod
    def of(cls, model: BayesDR, *settings: Any) -> list["Findings"]:
        """One for each response; `settings` are the fields from `validation` on."""
        return [cls(model, name, *settings) for name in model.encoding_.response.names]

    @property
    def position(self) -> int:
        return self.model._fitted.position(self.response)

    @property
    def fit(self) -> Fit:
        return fit_of(self.model, self.response)

    @cached_property
    def pvalue(self) -> float | None:
        """The signal test's, times the number of responses; None if the model uses no genes."""
        if not self.model.uses_genes:
            return None
        count, test = len(self.model.fits_), self.fit.signal_test(None, self.model.n_jobs)
        unbeaten = test.pvalue * (test.n_permutations + 1) < 1.001
        if unbeaten and count * test.pvalue > LEVEL and self.fit.training is not None:
            test = self.fit.signal_test(max(40 * count, 199), self.model.n_jobs)
        return min(count * test.pvalue, 1.0)

    @property
    def has_signal(self) -> bool:
        return self.pvalue is not None and self.pvalue <= LEVEL

    @property
    def signal(self) -> str:
        if self.pvalue is None or self.fit.signal is None:
            return "This model uses no genes, so they were not tested."
        test, count = self.fit.signal, len(self.model.fits_)
        beyond = " beyond the covariates" * bool(self.model.encoding_.covariates)
        evidence = (
            f"p = {self.pvalue:.2g} from {counted(test.n_permutations, 'permutation')}"
            + f", corrected for {count} responses" * (count > 1)
        )
        name = plain(self.response)
        if self.has_signal:
            return f"Signal was found: the genes predict {name}{beyond} ({evidence})."
        return (
            f"No signal was found: the genes do not predict {name}{beyond} clearly better than "
            f"chance ({evidence}). Any ranking of the genes may be noise, so none is shown."
        )

    @cached_property
    def metrics(self) -> pd.DataFrame:
        assert self.validation is not None
        return rows_of(self.validation.metrics, self.response)

    @property
    def performance(self) -> str:
        """How well the model predicts, in a sentence or two."""
        assert self.validation is not None
        ours, base = self.metrics["estimate"], self.metrics["base_rate"]
        rows = rows_of(self.validation.predictions, self.response)
        n = len(rows) / rows["repeat"].nunique()
        return self.model.encoding_.response.performance(ours, base, n)

    @property
    def performance_table(self) -> pd.DataFrame:
        assert self.validation is not None and self.validation.base is not None
        names = {k: v.format(prob=percent(self.validation.prob)) for k, v in METRICS.items()}
        table = self.metrics.loc[[key for key in names if key in self.metrics.index]].rename(names)
        errors, base = self.validation.class_errors, self.validation.base.class_errors
        if errors is not None and base is not None:
            errors = errors.assign(base_rate=base["estimate"]).rename(
                lambda h: f"Error in class {h}"
            )
            table = pd.concat([table[:2], errors, table[2:]])
        columns = {"estimate": "model", "se": "standard error", "base_rate": "base rate"}
        return table[list(columns)].rename(columns=columns).rename_axis("measure")

    @property
    def performance_text(self) -> pd.DataFrame:
        """The same table for reading. Only the root mean squared error has a unit."""
        table = self.performance_table
        texts = table.map(fixed, decimals=3)
        if METRICS["rmse"] in table.index:
            texts.loc[METRICS["rmse"]] = table.loc[METRICS["rmse"]].map(cell)
        return texts

    @property
    def weights(self) -> str | None:
        """What the term weights say, where there are weights and signal to speak of."""
        reduction: Any = self.fit.reduction
        if not (self.has_signal and reduction.stacked and "weight" in self.fit.posterior.draws):
            return None
        return reduction.describe_weights(self.fit.posterior.flat("weight").mean(axis=0))

    @cached_property
    def gene_scores(self) -> pd.DataFrame:
        return rows_of(self.model.gene_scores(self.prob, self.fdr), self.response)

    def top_genes(self, top: int) -> pd.DataFrame:
        """The head of `gene_scores`, with a `description` column if there is an annotation."""
        described = gene_descriptions(self.annotation, self.gene_scores.index)
        table = self.gene_scores.head(top)
        return table if described is None else table.assign(description=described.to_numpy()[:top])

    def gene_table(self, top: int, names: list[str]) -> pd.DataFrame:
        """Some columns of `top_genes` for reading, each followed by its interval."""
        genes, columns = self.top_genes(top), []
        genes = genes.assign(
            p_top=genes["p_top"].map("{:.2f}".format),
            lfsr=genes["lfsr"].map(lambda p: "<0.001" if p < 0.001 else f"{p:.3f}"),
        )
        many = len(self.model.encoding_.response.contrasts()) > 1
        for name in [*names, *["contrast"] * many, *genes.columns.intersection(["description"])]:
            if f"{name}_lower" not in genes:
                columns.append(genes[name].rename("P(top 50)" if name == "p_top" else name))
                continue
            trio = genes[[name, f"{name}_lower", f"{name}_upper"]]
            texts = trio.map(cell) if name == "rank" else rounded(trio)
            value, lower, upper = (column for _, column in texts.items())
            columns += [value, ("(" + lower + ", " + upper + ")").rename("")]
        return pd.concat(columns, axis=1)

    @property
    def selection(self) -> str:
        selected = self.gene_scores["selected"]
        if not selected.any():
            return (
                "The genes predict together, but no single gene's effect is sure enough to be "
                f"selected at a {percent(self.fdr)} false sign rate."
            )
        link = self.model.encoding_.response.gene_link(self.position)
        return (
            f"Genes that {link}: {selected.sum():,} of {len(selected):,} are selected at a "
            f"{percent(self.fdr)} false sign rate."
        )

    @property
    def effect_meaning(self) -> str:
        encoding = self.model.encoding_
        unit = encoding.preparation.unit
        return f"The effect is {encoding.response.effect_meaning(self.position, unit)}."

    @property
    def convergence(self) -> list[str]:
        posterior = self.fit.posterior
        if problems := posterior.problems():
            return problems
        found = posterior.diagnostics()
        return [
            f"The sampler converged: its chains agree (R-hat at most {found['max_rhat']:.3f}), no "
            f"draw diverged, and the {posterior.stats['diverging'].size:,} draws are worth at "
            f"least {min(found['min_ess_bulk'], found['min_ess_tail']):,.0f} independent ones."
        ]


def check_validation(model: BayesDR, validation: Any) -> None:
    """Refuse a ready result that cannot be this model's."""
    if not isinstance(validation, CrossValidation) or validation.base is None:
        raise ValueError("validation must be what bayesdr.cross_validate returned for this model.")
    ours, theirs = model.encoding_.response, validation.response
    same = (ours.kind, ours.names) == (theirs.kind, theirs.names)
    if not same or not np.array_equal(ours.levels, theirs.levels):
        raise ValueError("validation is for another response, or another positive class.")
    held_out = validation.predictions.index.get_level_values(-1)
    if model.data_ is not None and not held_out.isin(model.data_.matrix.samples).all():
        raise ValueError("validation is for other samples than the model was fitted to.")
