"""Model specifications: short TOML files that become estimators."""

import tomllib
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

from bayesdr._util.spelling import hint, listed
from bayesdr.estimators.base import BayesDR
from bayesdr.estimators.kinds import ESTIMATORS
from bayesdr.estimators.recipe import Recipe
from bayesdr.glm import as_prior
from bayesdr.reduction.names import as_reduction
from bayesdr.responses import Kind

RESPONSES = {"classes": "classes", "continuous": "a continuous response", "survival": "survival"}

# A wheel carries the files inside the package; in a checkout they are beside it.
_PACKAGE = Path(__file__).resolve().parents[1]
FOLDER = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"


@dataclass(frozen=True)
class Spec:
    """A model file: the estimator's arguments, and the kinds of response that it suits."""

    name: str
    description: str
    kinds: tuple[Kind, ...]
    arguments: dict[str, Any]

    @classmethod
    def read(cls, name_or_path: str | PathLike[str]) -> Self:
        """A bundled specification by name, or any TOML file by path."""
        path = Path(name_or_path)
        if isinstance(name_or_path, str) and name_or_path in spec_names():
            path = FOLDER / f"{name_or_path}.toml"
        elif not path.is_file():
            raise ValueError(
                f"{str(name_or_path)!r} is neither a file nor a bundled model. "
                + hint(path.stem, spec_names())
            )
        try:
            spec = cls._of(path.stem, tomllib.loads(path.read_text(encoding="utf-8-sig")))
            Recipe.checked(spec.estimator())
        except ValueError as error:
            raise ValueError(f"{path.name}: {error}") from error
        return spec

    @classmethod
    def _of(cls, name: str, table: dict[str, Any]) -> Self:
        accepted = {kind: make().get_params() for kind, make in ESTIMATORS.items()}
        known = {"description", "responses"}.union(*accepted.values())
        for key in table:
            if key not in known:
                raise ValueError(f"Unknown key {key!r}. {hint(key, sorted(known))}")
        description, given = str(table.pop("description", "")), table.pop("responses", None)
        able = [kind for kind in ESTIMATORS if set(table) <= set(accepted[kind])]
        kinds: list[Any] = able if given is None else given if isinstance(given, list) else [given]
        for kind in kinds:
            if kind not in list(ESTIMATORS):
                raise ValueError(f"Unknown response {kind!r}. {hint(str(kind), ESTIMATORS)}")
            if foreign := sorted(set(table) - set(accepted[kind])):
                raise ValueError(f"{foreign[0]!r} does not apply to {RESPONSES[kind]}.")
        if not kinds:
            raise ValueError("No kind of response takes all of these keys.")
        for part in ("reduction", "prior"):
            if isinstance(table.get(part), dict) and "name" not in table[part]:
                raise ValueError(f"[{part}] needs a 'name'; it has {listed(table[part])}.")
        if isinstance(settings := table.get("reduction"), dict):
            table["reduction"] = as_reduction(settings.pop("name"), **settings)
        if "prior" in table:
            table["prior"] = as_prior(table["prior"])
        return cls(name, description, tuple(kinds), table)

    def estimator(self, kind: Kind | None = None) -> BayesDR:
        """An unfitted estimator for that kind of response; by default, the first that it suits."""
        if kind is not None and kind not in self.kinds:
            raise ValueError(f"The model {self.name!r} {mismatch(self.kinds, kind)}")
        return ESTIMATORS[kind or self.kinds[0]](**self.arguments)


def mismatch(kinds: tuple[Kind, ...], kind: Kind) -> str:
    """Why a model for `kinds` does not suit a response."""
    return f"is for {' or '.join(RESPONSES[k] for k in kinds)}, not {RESPONSES.get(kind, kind)}."


def spec_names() -> list[str]:
    """The names of the bundled specifications."""
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def load_spec(name_or_path: str | PathLike[str], kind: Kind | None = None) -> Any:
    """The unfitted estimator that a model file describes.

    `kind` is "classes", "continuous" or "survival"; by default the first that the file suits.
    """
    return Spec.read(name_or_path).estimator(kind)
