"""Sort a table's columns and rows into samples, genes and annotation, and read its values."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesdr._util.arrays import Array
from bayesdr.data.readers import names, numbers
from bayesdr.data.readers.messages import option, quoted, warn
from bayesdr.data.readers.table import Table

_BLOCK_CELLS = 250_000
_CALLS = {"A", "P", "M", "Absent", "Present", "Marginal", "NC", ""}


@dataclass(eq=False)
class Matrix:
    """A table of expression values, with what the user has said about it."""

    table: Table
    genes_in: str | None
    samples: Collection[str]
    gene_column: str | None
    annotation_columns: Iterable[str]

    @cached_property
    def _text_columns(self) -> list[int]:
        """The columns that hold no values, whichever way the table lies."""
        table, header = self.table, self.table.header
        given = {names.find(name, header, "annotation_columns") for name in self.annotation_columns}
        if self.gene_column is not None:
            given.add(names.find(self.gene_column, header, "gene_column"))
        if table.n_labels is not None:
            return sorted({*range(table.n_labels), *given})
        found = given | set(np.flatnonzero(table.holds_words()).tolist())
        for column, name in enumerate(header):  # ids that are numbers stand at the left
            is_id = names.means(names.NUMERIC_ID, name) if column else self._starts_with_ids(found)
            if column not in found and (name in self.samples or not is_id):
                break
            found.add(column)
        return sorted(found)

    def _starts_with_ids(self, text_columns: set[int]) -> bool:
        header = self.table.header
        if names.heads_ids(header[0]):
            return True
        if any(names.heads_ids(header[column]) for column in text_columns if column > 1):
            return False
        cells = self.table.column(0)
        return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)

    @cached_property
    def _sample_column(self) -> tuple[int | None, int]:
        """The column with most of the sample sheet's ids, and how many it has."""
        columns = self._text_columns[:20] if self.samples else []
        counts = {j: names.overlap(self.table.column(j), self.samples) for j in columns}
        best = max(counts, key=lambda j: (counts[j], bool(self.table.header[j])), default=None)
        return (best, counts[best]) if best is not None and counts[best] else (None, 0)

    @cached_property
    def _genes_in_rows(self) -> bool:
        column, in_rows = self._sample_column
        if self.genes_in or self.gene_column or self.table.n_labels or column is None:
            return self.genes_in != "columns"
        header = self.table.header
        in_header = names.overlap(header, self.samples)
        if not all(map(str.isdecimal, self.table.column(column))):
            return in_header >= in_rows
        # Genes that are numbered match numbered samples by chance, so here shares count.
        share = in_rows / len(self.table.rows)
        return share < 0.5 or in_header / max(len(header) - len(self._text_columns), 1) >= share

    @cached_property
    def _value_columns(self) -> list[int]:
        header, text = self.table.header, set(self._text_columns)
        patterns = [names.GENE_FACT, names.DESCRIPTION, names.NUMERIC_ID]

        def holds_values(column: int, name: str) -> bool:
            if not name:
                self._check_empty(column)
                return False
            if not self._genes_in_rows or self.table.n_labels or name in self.samples:
                return True
            return not any(names.means(pattern, name) for pattern in patterns)

        columns = [j for j, name in enumerate(header) if j not in text and holds_values(j, name)]
        if not columns:
            raise ValueError(
                "it has no columns of numbers. If it is an expression matrix, set "
                f"{option('sep')} or {option('header_row')}."
            )
        for column in text - {self._id_column}:
            if self._genes_in_rows and header[column] in self.samples:
                raise ValueError(f"sample {quoted(header[column])} has words in place of numbers.")
        return columns

    def _check_empty(self, column: int) -> None:
        if any(self.table.column(column)):
            raise ValueError(
                f"column {column + 1} has numbers but no name. Name it in the header; if the "
                "names stand one column too far left, as R writes them, add a cell before them."
            )

    @cached_property
    def _id_column(self) -> int | None:
        """The column that names the rows: the first that is no description or row number."""
        header = self.table.header
        if self.gene_column is not None:
            return names.find(self.gene_column, header, "gene_column")
        if self.table.n_labels:
            return 0
        if not self._genes_in_rows and self._sample_column[0] is not None:
            return self._sample_column[0]

        def unfitness(column: int) -> int:
            name, cells = header[column], self.table.grid.column(column, self.table.probe)
            if not any(cells):
                return 3
            if names.is_row_counter(name, cells):
                return 2
            if names.heads_ids(name):
                is_prose = np.mean([" " in cell for cell in cells]) > 0.5
                return int(is_prose and self._genes_in_rows)
            describes = names.means(names.DESCRIPTION, name) or names.means(names.GENE_FACT, name)
            return 3 if describes or 2 * len(set(cells)) <= len(cells) else int(column > 0)

        fits = {column: unfitness(column) for column in self._text_columns[:20]}
        best = min(fits, key=fits.__getitem__, default=None)
        if self._genes_in_rows and best is None:
            raise ValueError(
                f"no column looks like gene names. Name it with {option('gene_column')}, or if "
                f"the rows are samples, give {option('genes_in', 'columns')}."
            )
        return None if best is not None and fits[best] == 3 and not self._genes_in_rows else best

    @cached_property
    def _axes(self) -> tuple[Array, pd.Index, Array, pd.Index]:
        """The grid's rows and their ids, and its columns and theirs, without summaries."""
        rows, columns = self.table.rows, np.array(self._value_columns)
        column_ids = pd.Index(self.table.header, dtype=str)[columns]
        if self._id_column is None:
            row_ids: pd.Index = pd.RangeIndex(len(rows))
        else:
            row_ids = pd.Index(self.table.column(self._id_column), dtype=str)
            kept = self._are_data(row_ids)
            if self._id_column > 0:  # a total is labelled at the left, whichever column has the ids
                kept &= self._are_data(self.table.column(0)) | (row_ids != "")
            for place in np.flatnonzero(row_ids.isin(["", "-"])):  # no name and no values
                cells = self.table.grid.block(rows[[place]], columns)
                kept[place] &= not numbers.is_missing(cells).all()
            rows, row_ids = rows[kept], row_ids[kept]
        if not self._genes_in_rows:
            kept = np.array([not names.is_label(name) for name in column_ids])
            columns, column_ids = columns[kept], column_ids[kept]
        if not len(rows) or not len(columns):
            raise ValueError("it has summaries and labels, but no genes.")
        return rows, row_ids, columns, column_ids

    def _are_data(self, ids: Iterable[str]) -> Array:
        return np.array([i in self.samples or not names.means(names.NOT_A_GENE, i) for i in ids])

    def annotation(self) -> pd.DataFrame:
        rows, row_ids, columns, column_ids = self._axes
        if not self._genes_in_rows:
            return pd.DataFrame(index=column_ids.rename("gene"))
        facts, used = {}, {*columns.tolist(), self._id_column}
        for column, name in enumerate(self.table.header):
            if column not in used and name and name not in facts:
                cells = self.table.grid.column(column, rows)
                if not set(cells) <= _CALLS:
                    facts[name] = cells
        frame = pd.DataFrame(facts, index=row_ids.rename("gene"), dtype=str)
        return frame.mask(frame.isin(numbers.MISSING))

    def expression(self, decimal: str | None) -> pd.DataFrame:
        rows, row_ids, columns, column_ids = self._axes
        grid = self.table.grid
        decimal = decimal or numbers.decimal_mark(grid.block(self.table.probe, columns), grid.sep)
        values = np.empty((len(rows), len(columns)))
        step = max(_BLOCK_CELLS // len(columns), 1)
        for start in range(0, len(rows), step):
            part = rows[start : start + step]
            cells = grid.untrimmed(part, columns)
            parsed, unreadable = numbers.parse(cells, decimal, grid.sep)
            if unreadable.any():
                raise self._unreadable(cells, int(unreadable.argmax()), part, columns)
            values[start : start + step] = parsed.reshape(len(part), -1)
        frame = pd.DataFrame(values, row_ids, column_ids, copy=False)
        frame = frame.T if self._genes_in_rows else frame
        if (empty := frame.isna().all(axis=1)).all():
            raise ValueError("all its values are missing.")
        for sample in frame.index[empty]:
            warn(f"{quoted(sample)} has no values, and is left out of the samples.")
        return (frame[~empty] if empty.any() else frame).rename_axis(index="sample", columns="gene")

    def _unreadable(self, cells: pa.Array, place: int, rows: Array, columns: Array) -> ValueError:
        row, column = divmod(place, len(columns))
        return ValueError(
            f"{quoted(cells[place].as_py())} on line {self.table.grid.lines[rows[row]]}, in column "
            f"{quoted(self.table.header[columns[column]])}, is not a number. Mend the cell or "
            f"leave it empty; or set {option('decimal')}; or if the column holds no expression "
            f"values, name it in {option('annotation_columns')}."
        )
