"""Which samples are one patient's, and which tissue a patient's outcome belongs to."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bayesdr._util.arrays import Array
from bayesdr.study.barcodes import patient_of, tissue_of

FEW_LEVELS = 10


def sets_of(labels: pd.Series) -> list[Array]:
    """The positions of the samples that share a label, for each label that several have."""
    positions: dict[int, list[int]] = {}
    for position, code in enumerate(labels.factorize()[0].tolist()):
        positions.setdefault(code, []).append(position)
    return [np.array(rows) for code, rows in positions.items() if code >= 0 and len(rows) > 1]


def patients_by_barcode(samples: pd.Index) -> pd.Series:
    """Each sample's patient; missing where its id is not a barcode."""
    return pd.Series([patient_of(name) for name in samples.tolist()], samples, dtype=object)


def joined(groups: pd.Series, sets: list[Array]) -> pd.Series:
    """Merge groups so that each set of samples lies in one. A group takes its first label."""
    if not sets:
        return groups
    codes, labels = groups.factorize()
    firsts = np.concatenate([np.full(len(rows), codes[rows[0]]) for rows in sets])
    links = coo_array(
        (np.ones(len(firsts)), (firsts, codes[np.concatenate(sets)])), (len(labels), len(labels))
    )
    component = connected_components(links, directed=False)[1]
    return groups.groupby(component[codes]).transform("first")


def spanning(groups: pd.Series, sets: list[Array]) -> list[Array]:
    """The sets that do not lie in one group yet."""
    codes = groups.factorize()[0]
    return [rows for rows in sets if np.ptp(codes[rows]) > 0]


def unexplained(
    sets: list[Array], y: pd.DataFrame, covariates: pd.DataFrame, has_classes: bool
) -> list[Array]:
    """Leave out the sets of alike samples that are just a whole class, batch or condition.

    Three dishes of one cell line under one treatment are as near as copies, and are the study.
    But a patient's replicates also share an age or a survival time that nobody else has.
    """
    if not sets:
        return []
    outcome = _cells(y)
    designs = [outcome] if has_classes or outcome.max() < FEW_LEVELS else []
    crossed = [name for name in covariates if _is_crossed(covariates[[name]], y)]
    designs += [_cells(covariates[[name]]) for name in crossed]
    conditions = _cells(pd.concat([y, covariates[crossed]], axis=1))
    if crossed and conditions.max() < FEW_LEVELS:
        designs.append(conditions)
    for cells in designs:
        sizes = np.bincount(cells)
        is_whole = [
            np.ptp(cells[rows]) == 0 and sizes[cells[rows[0]]] == len(rows) for rows in sets
        ]
        # Among many cells, a few belong to one specimen and its copy by chance.
        is_design = len(sizes) <= max(len(cells) / 3, 4) and 2 * sum(is_whole) > len(sets)
        if is_design or (cells is not conditions and len(sizes) <= FEW_LEVELS):
            sets = [rows for rows, whole in zip(sets, is_whole, strict=True) if not whole]
    return sets


def _is_crossed(covariate: pd.DataFrame, y: pd.DataFrame) -> bool:
    """Whether y often varies inside the covariate's levels, as in a batch but not in a patient."""
    n_levels = _cells(covariate).max() + 1
    return bool(_cells(pd.concat([y, covariate], axis=1)).max() + 1 >= 1.25 * n_levels)


def _cells(table: pd.DataFrame) -> Array:
    """A code for each combination of the table's values."""
    table = table.set_axis(range(table.shape[1]), axis=1).reset_index(drop=True)
    return table.groupby(list(table), dropna=False, observed=True).ngroup().to_numpy()


def normal_tissue(samples: pd.Index, y: pd.DataFrame, covariates: pd.DataFrame) -> Array:
    """Which samples are normal tissue beside tumours, when y is about the patient.

    It is not, if y or a covariate tells the two tissues apart: then they are meant to be there.
    """
    tissues = pd.Series([tissue_of(name) for name in samples.tolist()], dtype=object)
    is_normal, is_tumour = ((tissues == tissue).to_numpy() for tissue in ("normal", "tumour"))
    if not (is_normal.any() and is_tumour.any()):
        return np.zeros(len(samples), dtype=bool)
    patients = patients_by_barcode(samples).to_numpy()
    for _, column in [*y.items(), *covariates.items()]:
        values = column.reset_index(drop=True).astype(object)
        normal = values[is_normal].groupby(patients[is_normal]).first()
        tumour = values[is_tumour].groupby(patients[is_tumour]).first()
        if (both := normal.index.intersection(tumour.index)).size:
            differs = (normal[both] != tumour[both]) & normal[both].notna()
            tells_apart = differs.mean() > 0.5
        else:
            tells_apart = normal.nunique() == 1 and (tumour == normal.iloc[0]).mean() < 0.1
        if tells_apart:
            return np.zeros(len(samples), dtype=bool)
    return is_normal
