"""How a study was read: decided once, shared by all folds, and shown to the user."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from bayesdr._util.spelling import listed
from bayesdr._util.text import plain
from bayesdr.preparation import ScaleReading

#: A covariate is a quantity with a slope, has a mean for each level, or has both.
type Treatment = Literal["slope", "levels", "both"]

#: The topics of findings, in the order in which they are shown.
TOPICS = ("ids", "samples", "groups", "columns", "scale", "values", "response", "covariates")
MOST_NAMED = 10


@dataclass(frozen=True)
class Finding:
    """One thing that was found or decided.

    Attributes
    ----------
    topic : one of `TOPICS`.
    text : the finding without any sample's id; empty if it cannot be said so.
    named : the same with the ids, if it concerns single samples.
    is_warning : whether the user should look into it.
    """

    topic: str
    text: str
    named: str = ""
    is_warning: bool = False

    @property
    def line(self) -> str:
        return plain(self.named or self.text)


def about_samples(topic: str, sentence: str, samples: Iterable[Any], remedy: str = "") -> Finding:
    """A warning that names some samples after its sentence."""
    sentence = sentence.rstrip(".")
    named = f"{sentence}: {listed(samples, MOST_NAMED)}. {remedy}"
    return Finding(topic, f"{sentence}. {remedy}".strip(), named.strip(), is_warning=True)


@dataclass(frozen=True, eq=False)
class Reading:
    """What the study's samples, columns and numbers were taken to be.

    Attributes
    ----------
    findings : all that is worth telling; `lines` has them as sentences.
    scale : what the numbers of X are; None if that has not been read.
    scale_setting : the `scale` argument that it was read with.
    treatments : how each covariate enters the models.
    has_groups : whether the user gave groups.
    """

    findings: list[Finding] = field(default_factory=list)
    scale: ScaleReading | None = None
    scale_setting: Any = "auto"
    treatments: dict[str, Treatment] = field(default_factory=dict)
    has_groups: bool = False

    @property
    def lines(self) -> list[str]:
        """The findings as plain sentences, which name the samples concerned."""
        return [finding.line for finding in self._in_order()]

    @property
    def anonymous_lines(self) -> list[str]:
        """The same without any sample's id."""
        return [plain(finding.text) for finding in self._in_order() if finding.text]

    @property
    def warnings(self) -> list[str]:
        """The lines that the user should look into."""
        return [finding.line for finding in self._in_order() if finding.is_warning]

    def saying(self, topic: str, findings: list[Finding]) -> "Reading":
        """The same reading, with other findings on one topic."""
        others = [finding for finding in self.findings if finding.topic != topic]
        return replace(self, findings=others + findings)

    def _in_order(self) -> list[Finding]:
        return sorted(self.findings, key=lambda finding: TOPICS.index(finding.topic))

    def __str__(self) -> str:
        return "\n".join(self.lines)
