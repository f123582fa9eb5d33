"""All that a fitted estimator holds."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from bayesdr._util.spelling import listed
from bayesdr.estimators.fit import Fit
from bayesdr.study.study import Aligned, Encoding


@dataclass(frozen=True, eq=False)
class Fitted:
    """The encoding, a fit for each response, and the training data unless they were left out.

    `settings` is an unfitted copy of the estimator, with the arguments that it was fitted with.
    """

    settings: Any
    encoding: Encoding
    fits: list[Fit]
    data: Aligned | None

    def position(self, response: str | None) -> int:
        """Which of the responses is meant. It need not be named if there is only one."""
        names = self.encoding.response.names
        if response is None and len(names) == 1:
            return 0
        if response not in names:
            raise ValueError(f"response must be one of {listed(names, 20)}.")
        return names.index(response)

    def by_name(self, results: list[Any]) -> Any:
        """The one response's result, or else a dict of them."""
        names = self.encoding.response.names
        return results[0] if len(names) == 1 else dict(zip(names, results, strict=True))

    def one_table(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        """The one response's table, or else all of them under a level `response`."""
        return (
            tables[0] if len(tables) == 1 else pd.concat(self.by_name(tables), names=["response"])
        )
