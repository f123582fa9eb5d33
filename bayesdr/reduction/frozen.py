"""What a saved model keeps of a user's own reduction."""

from bayesdr._util.arrays import Array
from bayesdr.reduction.base import Reduction
from bayesdr.samples.target import Target


class Frozen(Reduction):
    """The linear map of a reduction whose code is not at hand. It predicts, but cannot learn."""

    term_names_: list[str]

    def __init__(self, stacked: bool = False, supervised: bool = True) -> None:
        self.stacked = stacked  # type: ignore[misc]
        self.supervised = supervised  # type: ignore[misc]

    def term_names(self) -> list[str]:
        return list(self.term_names_)

    def _directions(self, X: Array, target: Target) -> Array:
        raise ValueError(
            "This model was loaded from a file, which keeps the directions of your own reduction "
            "but not its code. It can predict; for anything that refits, fit the model again."
        )
