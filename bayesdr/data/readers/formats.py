"""The tables that pipelines write, each declared by its headings."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bayesdr.data.readers import names
from bayesdr.data.readers.grid import Grid
from bayesdr.data.readers.request import Request, option, some, warn
from bayesdr.data.readers.table import Table, find_matrix, first_row, table_at


@dataclass(frozen=True)
class Format:
    """Patterns for headings, in any case and punctuation; spaces part the patterns of a list.

    Unless its headings name the samples, or it has a column of them, a file is one sample.
    """

    name: str
    values: str  # the columns of values, in order of preference; a final * is the sample's name
    also: str = ""  # further columns that tell this format from others
    gene: str = ""  # the column of gene ids; failing that, the first of words
    unwanted: dict[str, str] = field(default_factory=dict)  # by column, cells that rule a row out


_MEASURE = "values?|(read|raw)?counts?|expr(ession)?|abundance|intensity|area|conc(entration)?|tpm"
_FEATURE = "(gene|protein|metabolite|compound|analyte|feature|probe|transcript)(id|name|symbol)?"
# Perseus puts a column's type, such as "T:" or "C:", before MaxQuant's heading.
_PROTEINS = "t?(majority)?proteinids"
_DECOYS = {"c?(reverse|decoy|(potential)?contaminant)": "[+]", _PROTEINS: "(REV|CON)__.*"}
_OLINK_CONTROLS = {
    "sampletype": "([A-Z]+_)?CONTROL",
    "sampleid": r"(?i)(control_sample|(neg|negative|plate)[ _]?(control|ctrl)).*|IPC[ _-]?\d*",
    "assaytype": ".*_ctrl",
    "assay": "(Inc|Det|Ext|Amp)[a-z]* (Ctrl|control).*",
}
_INTENSITIES = "lfqintensity* reporterintensitycorrected* ratiohlnormalized* intensity*"
FORMATS = [
    Format("salmon", "numreads", "tpm", gene="name"),
    Format("kallisto", "estcounts", "targetid|tpm", gene="targetid"),
    Format("RSEM", "expectedcount", "transcriptid|geneid|tpm", gene="transcriptid|geneid"),
    Format("RSEM", "rawcount", "scaledestimate"),  # as TCGA once gave it
    Format("STAR or GDC", "unstranded", "forward|strandedfirst", gene="gene(id)?"),
    Format("GDC", "readcount", "mirnaid"),
    Format("Cufflinks", "fpkm", "fpkmconflo"),
    Format("StringTie", "tpm", "coverage fpkm"),
    Format("MaxQuant", _INTENSITIES, _PROTEINS, _PROTEINS, _DECOYS),
    Format("MaxQuant", _INTENSITIES, "sequence proteins", "sequence", _DECOYS),  # peptides
    Format("MaxQuant", "lfqintensity*", "", _PROTEINS, _DECOYS),  # some columns were deleted
    Format("MaxQuant", "intensity", "peptidecountsall", _PROTEINS, _DECOYS),  # one sample
    Format("Olink", "npx quantifiedvalue", "sampleid assay", "assay", _OLINK_CONTROLS),
    Format("a long table", _MEASURE, f"{names.WHO} {_FEATURE}", _FEATURE),
]
#: What a heading says about the scale of the values under it.
SCALES = {
    "numreads|(est|expected|raw|read)?counts?|(un)?stranded.*|forward|reverse": "counts",
    "(tpm|[fr]pkm|readspermillion).*": "abundances",
    "(lfq|reporter)?intensity.*|ibaq.*": "intensities",
    "(pcnormalized|ext)?npx": "logged",
    "quantifiedvalue": "concentrations",
}
#: Formats that are not read, by a cell of their first column.
UNREAD = {
    "codeclass|reportercounts": "NanoString output. Normalise it in nSolver, and export a table "
    "with one row of sample names, then a row for each gene, without the control probes.",
    "olinkid": "Olink's wide export. Export it in long format (a row for each sample and assay).",
}
#: The names of files that hold one sample, in order of preference. The rest names the sample.
FILE_NAMES = [
    r"quant\.sf",
    r"abundance\.tsv",
    r"genes\.results",
    r"ReadsPerGene\.out\.tab",
    r"rna_seq\.(augmented_)?star_gene_counts\.tsv",
    r"quant\.genes\.sf|isoforms\.results|mirbase21\.mirnas\.quantification\.txt",
    r"matrix\.mtx",
]


def refuse_unread(grid: Grid) -> None:
    if len(grid) and names.meaning("combined(totalpeptides|spectralcount)", grid.row(0)[:50]):
        raise ValueError(
            "bayesdr does not read FragPipe's combined table. Keep its column of protein ids and "
            "those of one measure, such as MaxLFQ Intensity."
        )
    for pattern, advice in UNREAD.items():
        rows = names.meaning(pattern, grid.firsts[:100])
        # A long table may start with the column OlinkID too.
        if rows and not names.meaning("sampleid", grid.row(rows[0])):
            raise ValueError(f"bayesdr does not read {advice}")


def table_of(grid: Grid, request: Request, name: str) -> Table:
    """The table, with the roles that its format or the user gives. `name` is the file's."""
    first = first_row(grid, request.header_row)
    if recognised(grid.row(first)):
        table = table_at(grid, first)
    else:
        table = _star_table(grid, first) or find_matrix(grid, request, name)
    return table if table.values else _declared(table, request, name)


def _star_table(grid: Grid, first: int) -> Table | None:
    """STAR writes no header, though R or pandas may add one. Its first tally fills all columns."""
    for row in range(len(grid))[first : first + 2]:
        cells = grid.row(row)
        if len(cells) not in (4, 5) or names.key(cells[-4]) != "nunmapped":
            continue
        if row == first or (len(set(cells[-3:])) == 1 and cells[-1] != "0"):
            header = ["", "gene", "unstranded", "forward", "reverse"][-len(cells) :]
            return Table(grid, header, np.arange(row, len(grid)))
    return None


def recognised(header: list[str]) -> Format | None:
    ends = header[:50] + header[-50:]  # what lies between may be thousands of genes
    for known in FORMATS:
        has_all = all(names.meaning(part, ends) for part in known.also.split())
        if has_all and _values(known.values, header):
            return known
    return None


def _values(patterns: str, header: list[str]) -> tuple[str, dict[int, str]] | None:
    """The first pattern that some headings fit, and the sample's name in each of them."""
    for pattern in patterns.split():
        if not pattern.endswith("*"):
            columns = names.meaning(pattern, header)
            found = {column: "" for column in columns if header[column] == header[columns[0]]}
        else:
            # "iBAQ peptides" and "Reporter intensity count 1" are other measures, not samples.
            start = r"[\W_]*".join(pattern[:-1]) + r"[ ._]+(?!peptides$|count\W|corrected\W)(\S.*)"
            matches = map(re.compile(start, re.IGNORECASE).fullmatch, header)
            found = {column: match[1] for column, match in enumerate(matches) if match}
        if pattern.startswith("reporter"):
            # Beside "1 set" and "2 set", MaxQuant's "1" and "2" are sums of a channel over sets.
            channels = re.findall(r"(?m)^(\d+)[ .]", "\n".join(found.values()))
            found = {column: name for column, name in found.items() if name not in channels}
        if found:
            return pattern[:-1] if pattern.endswith("*") else header[min(found)], found
    return None


def _declared(table: Table, request: Request, name: str) -> Table:
    header, wanted = table.header, names.key(request.value_column or "")
    if not (known := recognised(header)) and not (wanted or request.sample_column):
        return table
    starts_names = known is None or "*" in known.values  # as in "iBAQ A", "iBAQ B"
    known = known or Format("a table", _MEASURE, gene=".*")
    chosen = f"{wanted}* {wanted}" if starts_names else wanted
    if not (found := _values(chosen if wanted else known.values, header)):
        raise ValueError(f"{option('value_column')} must name one of {some(header, 30)}.")
    samples = next(iter(names.meaning(names.WHO, header)), None)
    if request.sample_column:
        samples = names.find(request.sample_column, header, "sample_column")
    elif known.gene == _FEATURE and not names.repeated(table.column(samples or 0)):
        return table
    measure, values = found[0], {column: sample or name for column, sample in found[1].items()}
    values |= {column: header[column] for column in values if header[column] in request.samples}
    taken = some([header[column] for column in values], 2)
    request.notes.append(f"Read as {known.name}: took {taken} ({option('value_column')} chooses).")
    unwanted = np.zeros(len(table.rows), dtype=bool)
    for heading, pattern in known.unwanted.items():
        for column in names.meaning(heading, header):
            unwanted |= pd.Index(table.column(column), dtype=str).str.fullmatch(pattern)
    if unwanted.any():
        warn(f"Left out {unwanted.sum():,} rows of decoys, contaminants or controls.")
    headed = names.meaning(known.gene, header) if known.gene else []
    ids = next((j for j in [*headed, *np.flatnonzero(table.holds_words())] if j != samples), 0)
    scale = next((scale for part, scale in SCALES.items() if names.means(part, measure)), None)
    roles = replace(table, rows=table.rows[~unwanted], ids=ids, values=values, samples=samples)
    return replace(roles, scale=scale, missing=0 if known.name == "MaxQuant" else np.nan)
