"""Which row of a table belongs to each sample, when the two may spell their ids differently."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesdr._util.arrays import Array
from bayesdr._util.spelling import listed
from bayesdr.study.barcodes import barcode, patient_of

#: From an id to a row's id, for those ids that a rule can match without doubt.
type Pairs = dict[str, str]


@dataclass(frozen=True, eq=False)
class Matching:
    """The result of `match_ids`.

    Attributes
    ----------
    rows : for each sample the position of its row, or -1. Samples that share a row are one
        patient's.
    notes : a sentence for each way in which unlike ids were matched. They quote ids.
    """

    rows: Array
    notes: list[str]

    @property
    def found(self) -> Array:
        return self.rows >= 0


def match_ids(
    samples: Iterable[Any], table: Iterable[Any], what: str = "the table", repeats: str = "error"
) -> Matching:
    """Find each sample's row among a table's ids.

    Equal ids match first. The rest are tried as numbers (007 and 7), as names that R altered
    (1-A and X1.A) and as TCGA barcodes of different lengths. If nothing has matched, the table may
    list patients whose ids begin those of the samples (P7 and P7_T1). A rule is used only where it
    leaves one choice.

    Parameters
    ----------
    samples, table : the ids on each side.
    what : the table's name in messages.
    repeats : "error" refuses a table with several rows for a sample; "first" takes the first.

    Returns
    -------
    Matching

    Examples
    --------
    >>> match_ids(["X1.A", "ctl", "other"], ["ctl", "1-A"]).rows
    array([ 1,  0, -1])
    """
    ours, theirs = _texts(samples), _texts(table)
    position = {name: row for row, name in reversed(list(enumerate(theirs)))}
    pairs = {name: name for name in ours if name in position}
    notes = []
    for rule, how in _RULES:
        unmatched = [name for name in dict.fromkeys(ours) if name not in pairs]
        if not unmatched or (rule is _by_patient and pairs):
            break
        taken = set() if rule is _by_barcode else set(pairs.values())
        if new := rule(unmatched, [name for name in position if name not in taken]):
            pairs |= new
            if how:
                example = "{!r} is {!r}".format(*next(iter(new.items())))
                notes.append(f"{len(new):,} of the ids were matched to {what} {how} ({example}).")
    if repeats == "error":
        times = Counter(theirs)
        if clashes := [name for name in dict.fromkeys(pairs.values()) if times[name] > 1]:
            raise ValueError(f"{what} has more than one row for {listed(clashes)}.")
    rows = [position[pairs[name]] if name in pairs else -1 for name in ours]
    return Matching(np.array(rows, dtype=int), notes)


def _texts(ids: Iterable[Any]) -> list[str]:
    return [str(name).strip() for name in (ids.tolist() if isinstance(ids, pd.Index) else ids)]


def _by_key(ours: list[str], theirs: list[str], key: Callable[[str], str]) -> Pairs:
    """Pair the ids whose key occurs once on each side."""
    our_keys, their_keys = list(map(key, ours)), list(map(key, theirs))
    our_times, their_times = Counter(our_keys), Counter(their_keys)
    row = dict(zip(their_keys, theirs, strict=True))
    return {
        name: row[text]
        for name, text in zip(ours, our_keys, strict=True)
        if our_times[text] == their_times[text] == 1
    }


def _by_number(ours: list[str], theirs: list[str]) -> Pairs:
    """A spreadsheet turns 007 into 7, and a column with a gap turns 7 into 7.0."""
    return _by_key(ours, theirs, lambda name: re.sub(r"^0*(\d+?)(\.0+)?$", r"\1", name))


def _by_r_name(ours: list[str], theirs: list[str]) -> Pairs:
    pairs = _by_key(ours, theirs, _r_name)
    return {name: row for name, row in pairs.items() if _r_name(name) in (name, row)}


def _r_name(name: str) -> str:
    """What R makes of a column's name: a letter first, and a dot for each other character."""
    starts_well = re.match(r"[^\W\d_]|\.(?!\d)", name)
    return re.sub(r"[^\w.]", ".", name if starts_well else f"X{name}")


def _by_barcode(ours: list[str], theirs: list[str]) -> Pairs:
    """The longest barcode that begins the sample's, or else the only one that continues it."""
    of_patient: dict[str | None, dict[str, str]] = defaultdict(dict)
    for row in theirs:
        if code := barcode(row):
            of_patient[patient_of(row)][row] = code
    pairs = {}
    for name in ours:
        if (code := barcode(name)) is None:
            continue
        rows = of_patient[patient_of(name)]
        shorter = [row for row, other in rows.items() if code.startswith(other)]
        longer = [row for row, other in rows.items() if other.startswith(code)]
        if shorter:
            pairs[name] = max(shorter, key=len)
        elif len(longer) == 1:
            pairs[name] = longer[0]
    return pairs


def _by_patient(ours: list[str], theirs: list[str]) -> Pairs:
    """The only id that, followed by a separator, begins the sample's."""
    patients, pairs = set(theirs), {}
    for name in ours:
        beginnings = {name[: mark.start()] for mark in re.finditer(r"[-_. ]", name)}
        if len(known := beginnings & patients) == 1:
            pairs[name] = known.pop()
    # Few such ids are a coincidence, and very few patients are rather classes or batches.
    is_plausible = 2 * len(pairs) > len(ours) and len(set(pairs.values())) >= min(len(ours), 3)
    return pairs if is_plausible else {}


_RULES: list[tuple[Callable[[list[str], list[str]], Pairs], str]] = [
    (_by_number, ""),
    (_by_r_name, "as names that R altered"),
    (_by_barcode, "by the start of their barcodes"),
    (_by_patient, "by the patient's id that they start with"),
]
