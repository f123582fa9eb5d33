"""Labels as text to match on, and the samples of several blocks matched by them."""

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed


def is_default(index: pd.Index) -> bool:
    """Whether the labels are just 0 … n − 1."""
    return index.dtype.kind in "iu" and index.equals(pd.RangeIndex(len(index)))


def id_keys(ids: pd.Index, other: pd.Index) -> pd.Index:
    """Ids as text to match on. Beside ids that were read as numbers, '007' and 7.0 are both '7'."""
    if ids.dtype == "str" and not ids.hasnans:  # the same, but far quicker for many genes
        keys = ids.str.strip().rename(None)
    else:
        keys = pd.Index([str(name).strip() for name in ids.tolist()], dtype="str")
    if ids.dtype.kind in "iuf" or other.dtype.kind in "iuf":
        keys = keys.str.replace(r"^0*(\d+?)(\.0+)?$", r"\1", regex=True)
    return keys


def match_blocks(
    ids: dict[str, pd.Index | None], n_rows: dict[str, int]
) -> tuple[pd.Index, dict[str, Array]]:
    """All the blocks' samples in order of appearance, and where each block's rows go among them.

    A block without ids (None, or just 0 … n − 1) goes by position.
    """
    named = {name: own for name, own in ids.items() if own is not None and not is_default(own)}
    first = next(iter(named.values()), pd.RangeIndex(max(n_rows.values()), name="sample"))
    if all(own.equals(first) for own in named.values()) and len(set(n_rows.values())) == 1:
        return first, {name: np.arange(len(first)) for name in ids}

    given = {name: own for name, own in ids.items() if own is not None}
    numbered = all(own.dtype.kind in "iu" for own in given.values())
    if len(named) < len(ids) and not (named and numbered and len(given) == len(ids)):
        sizes = ", ".join(f"{name!r} has {count:,} rows" for name, count in n_rows.items())
        raise ValueError(
            f"Block {listed(name for name in ids if name not in named)} has no sample ids, and "
            f"the blocks do not hold the same samples in one order ({sizes}). Give each block as "
            "a samples × genes DataFrame indexed by sample id."
        )
    numeric = next((own for own in given.values() if own.dtype.kind in "iuf"), first)
    keys = {name: id_keys(own, numeric) for name, own in given.items()}
    _refuse_unmatched(keys)
    every_key = pd.Index(np.concatenate(list(keys.values())))
    every_id = next(iter(given.values())).append(list(given.values())[1:])
    new = ~every_key.duplicated()
    return every_id[new], {name: every_key[new].get_indexer(own) for name, own in keys.items()}


def _refuse_unmatched(keys: dict[str, pd.Index]) -> None:
    for name, own in keys.items():
        if own.has_duplicates:
            raise ValueError(
                f"Block {name!r} has more than one row for {listed(own[own.duplicated()].unique())}"
                ", so its samples cannot be matched with those of the other blocks."
            )
        others = [theirs for other, theirs in keys.items() if other != name]
        if not any(own.isin(theirs).any() for theirs in others):
            raise ValueError(
                f"No sample id of block {name!r} ({listed(own, 3)}) is in another block "
                f"({listed(others[0], 3)}). Each block must be samples × genes, with ids spelt "
                "alike."
            )
