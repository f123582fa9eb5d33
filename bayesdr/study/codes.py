"""Numbers in y that stand for "not known", such as 999 or −99."""

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array

NINES = [10**digits - 1 for digits in range(2, 10)]
CODES = [-9, *NINES, *(-code for code in NINES)]
#: A column with fewer different numbers may hold the names of classes.
FEWEST_VALUES = 8
#: A code is this many times as far from the median as any value that is not one.
FAR = 3


def coded_as_missing(y: pd.DataFrame, fewest: int = FEWEST_VALUES) -> Array:
    """Which samples have a row of nines in y, far outside its other values."""
    found = np.zeros(len(y), dtype=bool)
    for _, column in y.select_dtypes("number").items():
        values = column.to_numpy(dtype=float)
        is_code = np.isin(values, CODES)
        others = values[~is_code]
        if not is_code.any() or len(np.unique(others)) < fewest:
            continue
        centre = np.median(others)
        is_far = np.abs(values - centre) > FAR * np.abs(others - centre).max()
        is_lone_negative = (values < 0) & (others.min() >= 0)
        found |= is_code & (is_far | is_lone_negative)
    return found
