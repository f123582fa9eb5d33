"""Tell ids, values and annotation apart, as far as a table's format has not."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesdr.data.readers import names, numbers
from bayesdr.data.readers.request import Request, option, some, warn
from bayesdr.data.readers.table import Table

_ANNOTATION = f"{names.GENE_FACT}|{names.DESCRIPTION}|{names.NUMERIC_ID}"


def with_roles(table: Table, request: Request) -> Table:
    """The table with its orientation, its column of ids and its columns of values."""
    header, ids = table.header, table.ids
    text = {names.find(name, header, "annotation_columns") for name in request.annotation_columns}
    if request.gene_column:
        ids = names.find(request.gene_column, header, "gene_column")
        text.add(ids)
    if table.values:
        values = {column: name for column, name in table.values.items() if column not in text}
        in_rows = request.genes_in != "columns" or bool(table.scale)  # a pipeline has one layout
        return replace(table, ids=ids, values=values, genes_in_rows=in_rows)
    text = _text_columns(table, request, text)
    candidates = sorted(text)[:20]
    samples = _sample_column(table, request, candidates) if ids is None else None
    in_rows = request.genes_in == "rows" if request.genes_in else samples is None
    if ids is None:
        ids = _id_column(table, candidates, in_rows) if in_rows or samples is None else samples
    _refuse_long_form(table, candidates, ids)
    for column, name in enumerate(header):
        if in_rows and column in text and column != ids and name in request.samples:
            raise ValueError(f"sample {some(name)} has words in place of numbers.")
        if not name and column not in text and any(table.column(column)):
            raise ValueError(
                f"column {column + 1} has numbers but no name. Name it in the header; if the "
                "names stand one column too far left, as R writes them, add a cell before them."
            )
    values = {column: name for column, name in enumerate(header) if name and column not in text}
    if in_rows and (facts := _gene_facts(table, request, list(values))):
        warn(f"Left out as annotation, not samples: {some([header[j] for j in facts])}.")
        values = {column: name for column, name in values.items() if column not in facts}
    if others := dict.fromkeys(header[j] for j in sorted(text) if j != ids and header[j]):
        request.notes.append(f"Columns that hold no expression values: {some(others)}.")
    return replace(table, ids=ids, values=values, genes_in_rows=in_rows)


def _text_columns(table: Table, request: Request, given: set[int]) -> set[int]:
    """The columns that hold no values, whichever way the table lies."""
    header, found = table.header, given | set(np.flatnonzero(table.holds_words()).tolist())
    found |= _feature_counts_facts(table)
    for column, name in enumerate(header):  # ids that are numbers stand at the left
        is_sample = name in request.samples
        if column not in found and (is_sample or not _holds_ids(table, column, found)):
            break
        found.add(column)
    return found


def _holds_ids(table: Table, column: int, text: set[int]) -> bool:
    """Whether a column of numbers holds ids, by its heading or as the only likely first column."""
    if column > 0:
        return names.means(f"{names.NUMERIC_ID}|entrez.*", table.header[column])
    cells = table.column(0)
    is_numbered = all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)
    ids_elsewhere = any(names.heads_ids(table.header[other]) for other in text if other > 1)
    return names.heads_ids(table.header[0]) or (is_numbered and not ids_elsewhere)


def _feature_counts_facts(table: Table) -> set[int]:
    """featureCounts writes six columns, any extra attributes that line 1 names, and the BAMs."""
    header = table.header
    if names.key("".join(header[:6])) != "geneidchrstartendstrandlength":
        return set()
    if extra := re.search(r'--extraAttributes\W+([^"\s]+)', " ".join(table.grid.row(0))):
        return {j for j, name in enumerate(header) if j < 6 or name in extra[1].split(",")}
    bams = (j for j, name in enumerate(header) if name.endswith((".bam", ".sam", ".cram")))
    return set(range(next(bams, 6)))


def _sample_column(table: Table, request: Request, text: list[int]) -> int | None:
    """The column that names the samples, if the sheet's ids or the headings show one."""
    header, rows = table.header, table.rows[:5000]
    in_header = names.overlap(header, request.samples) / max(len(header) - len(text), 1)
    if in_header >= 1 and not request.genes_in:
        return None  # no column can match more of the samples
    cells = {column: table.grid.column(column, rows) for column in text}
    shares = {column: names.overlap(cells[column], request.samples) / len(rows) for column in text}
    best = max(text, key=lambda column: (shares[column], bool(header[column])), default=None)
    if best is not None and shares[best]:
        # Genes that are numbered match a few numbered samples by chance.
        by_chance = shares[best] < 0.5 and all(map(str.isdecimal, cells[best]))
        return best if request.genes_in or (shares[best] > in_header and not by_chance) else None
    is_numbered = names.means(names.WHO, header[1]) and not header[0]
    start = 1 if is_numbered else 0
    if in_header or request.genes_in or not _starts_with_classes(table, text, start):
        return None
    request.notes.append(
        f"Its rows were taken as samples; if not, give {option('genes_in', 'rows')}."
    )
    return start


def _starts_with_classes(table: Table, text: list[int], start: int) -> bool:
    """Whether it is MetaboAnalyst's layout: the samples' ids, their classes, the measurements."""
    if len(table.header) < start + 3:
        return False
    first, second = table.header[start : start + 2]
    is_headed_so = names.means(names.WHO, first) or (first, second) == ("", "Label")
    if not is_headed_so or names.means(_ANNOTATION, second):
        return False
    classes, measured = (len(set(table.column(column))) for column in (start + 1, start + 2))
    is_class = start + 1 in text or names.means(names.LABEL, second) or 4 * classes <= measured
    return is_class and 1 < classes <= min(len(table.rows) / 2, 12)


def _id_column(table: Table, text: list[int], genes_in_rows: bool) -> int | None:
    """The column that names the rows: the first that is no description or row number."""

    def unfitness(column: int) -> int:
        name, cells = table.header[column], table.grid.column(column, table.probe)
        if not any(cells) or names.is_row_counter(name, cells):
            return 2 if any(cells) else 3
        if names.heads_ids(name):
            return int(genes_in_rows and np.mean([" " in cell for cell in cells]) > 0.5)
        describes = names.means(f"{names.DESCRIPTION}|{names.GENE_FACT}", name)
        return 3 if describes or 2 * len(set(cells)) <= len(cells) else int(column > 0)

    if genes_in_rows and not text:
        raise ValueError(
            f"no column looks like gene names. Name it with {option('gene_column')}, or if "
            f"the rows are samples, give {option('genes_in', 'columns')}."
        )
    return min((j for j in text if genes_in_rows or unfitness(j) < 3), key=unfitness, default=None)


def _refuse_long_form(table: Table, text: list[int], ids: int | None) -> None:
    """In a long table two columns repeat, and most pairs of their entries occur, once each."""
    ours, rows = table.column(ids or 0), len(table.rows)
    for theirs in map(table.column, text if 2 * len(set(ours)) <= rows else []):
        pairs, kinds = len(set(zip(ours, theirs, strict=True))), len(set(theirs))
        if pairs == rows > len(set(ours)) * kinds / 2 and 2 * kinds <= rows:
            raise ValueError(
                "it looks like a long table, with a row for each sample and gene. Give "
                f"{option('sample_column')}, {option('gene_column')} and {option('value_column')}."
            )


def _gene_facts(table: Table, request: Request, columns: list[int]) -> list[int]:
    """The columns of numbers that are named like annotation, unless one passes for a sample."""
    header = table.header
    facts = [j for j in columns if names.means(_ANNOTATION, header[j])]
    facts = [j for j in facts if header[j] not in request.samples]
    if len(facts) != 1 or not names.means(names.ALSO_A_SAMPLE, header[facts[0]]):
        return facts
    cells, sep = table.grid.block(table.probe, columns), table.grid.sep
    values = numbers.parse(cells, request.decimal or numbers.decimal_mark(cells, sep), sep)[0]
    others = pd.DataFrame(values.reshape(-1, len(columns)), columns=columns)
    suspect = others.pop(facts[0])
    size, sizes = suspect.abs().mean(), others.abs().mean()
    summaries = others.sum(axis=1), others.std(axis=1)
    is_summary = any((suspect - summary).abs().mean() < size / 20 for summary in summaries)
    return [] if sizes.min() / 3 <= size <= 3 * sizes.max() and not is_summary else facts
