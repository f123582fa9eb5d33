"""What the report says about the quality of a study."""

from typing import TYPE_CHECKING

import numpy as np

from bayesdr._util.arrays import Array
from bayesdr._util.text import joined, plain
from bayesdr.study.association import association, indicators
from bayesdr.study.structure import design_labels, principal_components

if TYPE_CHECKING:
    from bayesdr.estimators.base import BayesDR

CHECKED = (
    "The study was checked for repeated patients and near copies, broken samples, wild values, "
    "columns of the matrix that repeat the response, and batches that follow it."
)
TITLE = "The samples on their principal components."
#: A label that explains less of a component than this is not mentioned.
NOTABLE_SHARE = 0.2


def findings(model: "BayesDR", response: str | None = None) -> list[str]:
    """Sentences: what was checked, what was found, and what the main components follow."""
    warnings = model.training_data().reading.warnings
    verdict = "These need a look:" if warnings else "Nothing needs a look."
    return [f"{CHECKED} {verdict}", *warnings, *_about_components(model, response)]


def caption(model: "BayesDR") -> str:
    """For the figure `plots.quality`."""
    text = (
        "The components are those of the standardised genes, as the model gets them, and have not "
        "seen the response. Samples that cluster by batch need that batch as a covariate."
    )
    if model.training_data().cohorts is None:
        return text
    return f"{text} The cohorts have been aligned, so they should overlap."


def _about_components(model: "BayesDR", response: str | None) -> list[str]:
    training = model.fits_[model._fitted.position(response)].trained()
    found = principal_components(training.X)
    designs = {"the response": training.target.columns}
    for name, labels in design_labels(model.training_data()).items():
        designs[plain(name)] = indicators(labels.factorize()[0])
    sentences = []
    for k, scores in enumerate(found.scores.T):
        shares = {name: _share(scores, design) for name, design in designs.items()}
        if notable := [f"{name} ({s:.0%})" for name, s in shares.items() if s >= NOTABLE_SHARE]:
            sentences.append(
                f"Principal component {k + 1}, with {found.shares[k]:.0%} of the genes' variance, "
                f"is explained by {joined(notable)}."
            )
    count = found.scores.shape[1]
    names = joined(designs).replace(" and ", " or ")
    return sentences or [f"None of the first {count} principal components follows {names}."]


def _share(scores: Array, design: Array) -> float:
    """The adjusted R² of a component on a design; zero unless it is beyond chance."""
    found = association(scores[:, np.newaxis], design)
    return found.share() if found is not None and found.is_clear(level=0.01) else 0.0
