"""Read the values and the annotation of a table whose columns have their roles."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesdr._util.arrays import Array
from bayesdr.data.readers import names, numbers
from bayesdr.data.readers.grid import check_cells
from bayesdr.data.readers.request import Request, option, some, warn
from bayesdr.data.readers.table import Table

_BLOCK_CELLS = 75_000
_CALLS = {"A", "P", "M", "Absent", "Present", "Marginal", "NC", ""}
_NOT_GENES = f"{names.TALLY}|{names.TOTAL}|{names.LABEL}"


def without_summaries(table: Table, request: Request) -> Table:
    """Leave out the tallies, totals and labels that stand among the genes."""
    grid, values, rows = table.grid, dict(table.values), table.rows
    if not values:
        advice = f"If it is an expression matrix, set {option('sep')} or {option('header_row')}."
        raise ValueError(f"it has no columns of numbers. {advice}")
    is_whole = numbers.matches(grid.block(table.probe, list(values)), r"^\d*(\.0+)?$").all()

    def is_gene(name: str, cells: pa.Array) -> bool:
        """AGE may be a gene, unless it has words, codes, or whole numbers among fractions."""
        is_code = numbers.matches(cells, r"^\d?$" if is_whole else r"^\d*$").all()
        is_symbol = name.isupper() and names.means(names.LABEL, name)
        return is_symbol and not is_code and not numbers.is_word(cells).any()

    left_out, kept = [], np.ones(len(rows), dtype=bool)
    if table.ids is not None and table.samples is None:
        # A total is labelled at the left, whichever column has the ids.
        labels = [a or b for a, b in zip(table.column(table.ids), table.column(0), strict=True)]
        for place in names.meaning(f"{_NOT_GENES}|", labels):
            name, cells = labels[place], grid.block(rows[[place]], list(values))
            if not names.key(name):
                kept[place] = not numbers.is_missing(cells).all()
            elif name not in request.samples and not is_gene(name, cells):
                kept[place] = False
                left_out.append(name)
    for column in [] if table.genes_in_rows else names.meaning(f"{_NOT_GENES}|y", table.header):
        name = table.header[column]
        if column in values and name != "Y" and not is_gene(name, grid.block(rows, [column])):
            left_out.append(values.pop(column))
    if not kept.any() or not values:
        raise ValueError("it has summaries and labels, but no genes.")
    if tallies := [name for name in left_out if names.means(names.TALLY, name)]:
        request.notes.append(f"Left out as tallies of reads: {some(tallies)}.")
    if others := [name for name in left_out if name not in tallies]:
        warn(f"Left out as totals or labels: {some(others)}. To keep one, rename it.")
    is_feature_counts = names.key("".join(table.header[:2])) == "geneidchr"
    scale = table.scale or ("counts" if is_whole and (tallies or is_feature_counts) else None)
    return replace(table, rows=rows[kept], values=values, scale=scale)


def expression(table: Table, request: Request) -> pd.DataFrame:
    """The values, as samples × genes."""
    values, genes = _numbers(table, request), table.column(table.ids or 0)
    if table.samples is not None:
        X = _from_long(table, table.column(table.samples), genes, values[:, 0])
    else:
        row_ids = None if table.ids is None else pd.Index(genes, dtype=str)
        column_ids = list(table.values.values()) if any(table.values.values()) else None
        X = pd.DataFrame(values, row_ids, column_ids, copy=False)
        X = X.T if table.genes_in_rows else X
    X.attrs["scale"] = table.scale
    _check_strands(table)
    return X


def annotation(table: Table, request: Request) -> pd.DataFrame:
    """What the other columns say about the genes."""
    if not table.genes_in_rows or table.samples is not None:
        return pd.DataFrame(index=expression(table, request).columns)
    genes, used = pd.Index(table.column(table.ids or 0), dtype=str), {table.ids, *table.values}
    if not (columns := [j for j, name in enumerate(table.header) if name and j not in used]):
        return pd.DataFrame(index=genes)
    facts = table.cells(columns).set_axis(genes)
    facts = facts.loc[:, ~facts.columns.duplicated() & ~facts.isin(_CALLS).all().to_numpy()]
    return facts.mask(facts.isin([*numbers.MISSING, f"{table.missing:g}"]))


def _check_strands(table: Table) -> None:
    """STAR's unstranded counts serve any library, but one strand's serve a stranded one better."""
    strands = names.meaning("forward|reverse|stranded(first|second)", table.header[:10])
    if table.scale == "counts" and len(set(strands) - set(table.values)) == 2:
        cells = replace(table, rows=table.probe).cells(strands)
        reads = cells.apply(pd.to_numeric, errors="coerce").sum()
        if reads.max() > 4 * reads.min():
            better = option("value_column", reads.idxmax())
            warn(f"The library is stranded: {better} loses fewer reads than unstranded counts.")


def _numbers(table: Table, request: Request) -> Array:
    grid, columns = table.grid, np.array(list(table.values))
    decimal = request.decimal
    if table.scale and not decimal:  # a pipeline's other columns have the same mark
        decimal = numbers.proven_mark(grid.block(table.probe, range(len(table.header))))
    decimal = decimal or numbers.decimal_mark(grid.block(table.probe, columns), grid.sep)
    check_cells(len(table.rows) * len(table.header))
    values = np.empty((len(table.rows), len(columns)))
    wanted = np.isin(np.arange(len(table.header)), columns)
    step = max(_BLOCK_CELLS // len(wanted), 1)
    for start in range(0, len(table.rows), step):
        rows = table.rows[start : start + step]
        parsed = numbers.parse_rows([grid.texts[row] for row in rows], grid.mark, wanted, decimal)
        if parsed is not None:
            parsed = parsed.compress(wanted, axis=1)
        else:
            cells = grid.block(table.fitting(rows), columns)
            parsed, unreadable = numbers.parse(cells, decimal, grid.sep)
            for place in np.flatnonzero(unreadable):
                row, column = divmod(place, len(columns))
                raise ValueError(
                    f"{some(cells[place].as_py())} on line {grid.lines[rows[row]]}, in column "
                    f"{some(table.header[columns[column]])}, is not a number. Mend the cell or "
                    f"leave it empty; or set {option('decimal')}; or if the column holds no "
                    f"expression values, name it in {option('annotation_columns')}."
                )
        values[start : start + step] = parsed.reshape(len(rows), -1)
    return values if np.isnan(table.missing) else np.where(values == table.missing, np.nan, values)


def _from_long(table: Table, samples: list[str], genes: list[str], values: Array) -> pd.DataFrame:
    """Samples × genes from a row for each pair. Olink may have a protein on several panels."""
    keys = next(map(table.column, names.meaning("olinkid", table.header)), genes)
    pairs = pd.DataFrame({"id": samples, "key": keys, "gene": genes, "x": values}).drop_duplicates()
    if strays := {samples[row] for row in names.meaning(f"{names.TOTAL}|", samples)}:
        warn(f"Left out rows that belong to no sample: {some(strays)}.")
    pairs = pairs[~pairs["id"].isin(strays)]
    if len(twice := pairs["id"][pairs.duplicated(["id", "key"])].unique()):
        problem = f"samples with more than one value for a gene: {some(twice)}"
        if 2 * len(twice) > pairs["id"].nunique():
            raise ValueError(f"it has {problem}. Give each measurement of a sample its own id.")
        warn(f"Left out {problem}.")
    pairs = pairs[~pairs["id"].isin(twice)]
    ids, first = pairs["id"].unique(), pairs.drop_duplicates("key")
    check_cells(len(ids) * len(first))
    X = pairs.pivot(index="id", columns="key", values="x").loc[ids, first["key"]]
    return X.set_axis(first["gene"], axis=1)
