"""What a fitted model found, in words and tables. The summary and the report both read from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.text import cell, counted, percent, plain, rounded
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.fit import USUAL_PERMUTATIONS, Fit
from bayesdr.evaluation import CrossValidation, block_contributions, has_block_contributions
from bayesdr.evaluation.verdict import LEVEL
from bayesdr.report.responses import gene_descriptions, rows_of
from bayesdr.report.validation_tables import Table, metrics_table, number, with_interval


@dataclass(eq=False)
class Findings:
    """The findings for one of a model's responses. `validation` is None without the samples."""

    model: BayesDR
    response: str
    validation: CrossValidation | None
    prob: float
    fdr: float
    annotation: Any

    @classmethod
    def each(cls, model: BayesDR, validation: Any, **options: Any) -> list["Findings"]:
        """One for each response; `options` are the fields from `prob` on."""
        return [cls(model, name, validation, **options) for name in model.encoding_.response.names]

    @property
    def position(self) -> int:
        return self.model._fitted.position(self.response)

    @property
    def fit(self) -> Fit:
        return self.model.fits_[self.position]

    # Is there signal?

    @cached_property
    def pvalue(self) -> float | None:
        """The signal test's, times the number of responses; None if the model uses no genes."""
        if not self.model.uses_genes:
            return None
        count, test = len(self.model.fits_), self.fit.signal_test(None, self.model.n_jobs)
        unbeaten = test.pvalue * (test.n_permutations + 1) < 1.001
        if unbeaten and count * test.pvalue > LEVEL and self.fit.training is not None:
            test = self.fit.signal_test(max(40 * count, USUAL_PERMUTATIONS), self.model.n_jobs)
        return min(count * test.pvalue, 1.0)

    @property
    def has_signal(self) -> bool:
        return self.pvalue is not None and self.pvalue <= LEVEL

    @property
    def is_too_small(self) -> bool:
        """Whether the design allows so few permutations that no data could pass the test."""
        test = None if self.pvalue is None else self.fit.signal
        if test is None or test.n_permutations >= USUAL_PERMUTATIONS:
            return False
        return len(self.model.fits_) * test.least_pvalue > LEVEL

    @property
    def verdict(self) -> str:
        if self.pvalue is None:
            return "Not tested"
        return (
            "Yes" if self.has_signal else "Too small to test" if self.is_too_small else "None found"
        )

    @property
    def signal(self) -> str:
        if self.pvalue is None or self.fit.signal is None:
            return "This model uses no genes, so they were not tested."
        test, count = self.fit.signal, len(self.model.fits_)
        aim = plain(self.response)
        if self.model.encoding_.covariates:
            aim += " beyond the covariates"
        evidence = f"p = {self.pvalue:.2g} from {counted(test.n_permutations, 'permutation')}"
        if count > 1:
            evidence += f", corrected for {count} responses"
        if self.has_signal:
            return f"Signal was found: the genes predict {aim} ({evidence})."
        if self.is_too_small:
            return (
                "There are too few independent samples for the signal test: however clear the "
                f"data, this design allows no p below {min(count * test.least_pvalue, 1):.2g} "
                f"({evidence}). Single genes are judged by their own noise, which needs fewer."
            )
        return (
            f"No signal was found: the genes do not predict {aim} clearly better than chance "
            f"({evidence}). The model's ranking of the genes may be noise, so it is not shown."
        )

    # How well does it predict?

    @cached_property
    def result(self) -> Any:
        assert self.validation is not None
        return self.validation.of_response(self.response)

    @property
    def metrics(self) -> pd.DataFrame:
        return self.result.metrics

    @property
    def performance(self) -> str:
        """How well the model predicts, in a sentence."""
        rows, metrics = self.result.predictions, self.metrics
        n_samples = len(rows) / rows["repeat"].nunique()
        response = self.model.encoding_.response
        return response.performance(metrics["estimate"], metrics["base_rate"], n_samples)

    @property
    def performance_table(self) -> Table:
        """The metrics, and then each class's error rate."""
        table, errors = metrics_table(self.result), self.result.class_errors
        if errors is None:
            return table
        rows = with_interval(errors, "model").rename(lambda level: f"Error in class {level}")
        rows["base rate"] = self.result.base.class_errors["estimate"].map(number).to_numpy()
        text = pd.concat([table.text, rows.reindex(columns=table.text.columns, fill_value="")])
        return replace(table, text=text.rename_axis("measure"))

    @property
    def weights(self) -> str | None:
        """What the term weights say, where there are weights and signal to speak of."""
        reduction: Any = getattr(self.fit.reduction, "reduction_", self.fit.reduction)
        has_weights = "weight" in self.fit.posterior.draws and hasattr(
            reduction, "describe_weights"
        )
        if not (self.has_signal and has_weights):
            return None
        return reduction.describe_weights(self.fit.posterior.flat("weight").mean(axis=0))

    @cached_property
    def blocks(self) -> pd.DataFrame | None:
        """With several omics, what each block adds."""
        if not has_block_contributions(self.model):
            return None
        return rows_of(block_contributions(self.model, self.prob), self.response)

    # Which genes?

    @cached_property
    def gene_scores(self) -> pd.DataFrame:
        """Every gene, the selected ones first, and of those the clear and large effects."""
        return self.model._gene_scores()[self.position].table(self.prob, self.fdr, order="effect")

    @property
    def n_selected(self) -> int:
        return int(self.gene_scores["selected"].sum()) if self.model.uses_genes else 0

    @property
    def shows_genes(self) -> bool:
        return self.has_signal or self.n_selected > 0

    def differing_genes(self, top: int) -> pd.DataFrame:
        return self._described(self.gene_scores.head(min(top, self.n_selected)))

    def used_genes(self, top: int) -> pd.DataFrame:
        table = self.gene_scores
        return self._described(table[table["relevance"] > 0].nlargest(top, "relevance"))

    def _described(self, genes: pd.DataFrame) -> pd.DataFrame:
        """With a `description` column, if there is an annotation."""
        if self._descriptions is None:
            return genes
        return genes.assign(description=self._descriptions[genes.index].to_numpy())

    @cached_property
    def _descriptions(self) -> pd.Series | None:
        return gene_descriptions(self.model, self.annotation)

    def readable(self, genes: pd.DataFrame, names: list[str]) -> pd.DataFrame:
        """Some columns of a list of genes as text, each followed by its interval."""
        genes = genes.assign(
            p_top=genes["p_top"].map("{:.2f}".format), lfsr=genes["lfsr"].map(small_probability)
        )
        if "effect" in names and len(self.model.encoding_.response.contrasts()) > 1:
            names = [*names, "contrast"]
        extras = ["heterogeneity"] if "effect" in names else []
        extras = [name for name in [*extras, "block", "description"] if name in genes]
        return with_intervals(genes, names + extras).rename(columns={"p_top": "P(top 50)"})

    @property
    def selection(self) -> str:
        rate = f"at a {percent(self.fdr)} false sign rate"
        if not self.n_selected:
            return (
                "The genes predict together, but no single gene's effect is sure enough to be "
                f"selected {rate}."
            )
        link = self.model.encoding_.response.gene_link(self.position)
        count = f"{self.n_selected:,} of {len(self.gene_scores):,}"
        text = f"Genes that {link}: {count} are selected {rate}."
        if self.has_signal or self.is_too_small:
            return text
        return f"{text} With no signal overall, take them as leads only."

    @property
    def effect_meaning(self) -> str:
        encoding = self.model.encoding_
        if label := self.fit.gene_effects().label:
            return f"The effect is the change {label}, in {encoding.preparation.unit}."
        meaning = encoding.response.effect_meaning(self.position, encoding.preparation.unit)
        return f"The effect is {meaning}."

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


def small_probability(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def with_intervals(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The named columns. One that has an interval is followed by it, under an empty heading."""
    columns = []
    for name in names:
        if f"{name}_lower" not in table:
            columns.append(table[name])
            continue
        trio = table[[name, f"{name}_lower", f"{name}_upper"]]
        texts = trio.map(cell) if name == "rank" else rounded(trio)
        value, lower, upper = (column for _, column in texts.items())
        columns += [value, ("(" + lower + ", " + upper + ")").rename("")]
    return pd.concat(columns, axis=1)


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
