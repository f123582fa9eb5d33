"""The tables that pipelines write, each declared by its headings."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bayesdr._util.spelling import option
from bayesdr.data.readers import names
from bayesdr.data.readers.grid import Grid
from bayesdr.data.readers.request import Request, some, warn
from bayesdr.data.readers.table import Table


@dataclass(frozen=True)
class Format:
    """Patterns for headings, in any case and punctuation; spaces part the patterns of a list.

    Unless its headings name the samples, or it has a column of them, a file is one sample.
    """

    name: str
    gene: str  # the column of gene ids
    values: str  # the columns of values, in order of preference; a final * is the sample's name
    also: str = ""  # further columns that tell this format from others
    unwanted: dict[str, str] = field(default_factory=dict)  # by column, cells that rule a row out


_MEASURE = "values?|(read|raw)?counts?|expr(ession)?|abundance|intensity|area|conc(entration)?|tpm"
_DECOYS = {"reverse|decoy|(potential)?contaminant": "[+]", "proteinids": "(REV|CON)__.*"}
_OLINK_CONTROLS = {
    "sampletype": "([A-Z]+_)?CONTROL",
    "sampleid": "CONTROL_SAMPLE.*",
    "assaytype": ".*_ctrl",
    "assay": "(Inc|Det|Ext|Amp)[a-z]* (Ctrl|control).*",
}
FORMATS = [
    Format("salmon", "name", "numreads", also="tpm"),
    Format("kallisto", "targetid", "estcounts"),
    Format("RSEM", "transcriptid|geneid", "expectedcount"),
    Format("GDC", "geneid", "unstranded", also="strandedfirst"),
    Format("GDC", "mirnaid", "readcount"),
    Format("STAR", "gene", "unstranded", also="forward reverse"),
    Format("RSEM", "geneid", "rawcount", also="scaledestimate"),  # as TCGA once gave it
    Format("Cufflinks", "trackingid", "fpkm", also="fpkmconflo"),
    Format("StringTie", "geneid", "tpm", also="coverage fpkm"),
    Format(
        "MaxQuant",
        "(majority)?proteinids",
        "lfqintensity* reporterintensitycorrected* ratiohlnormalized* intensity*",
        unwanted=_DECOYS,
    ),
    Format("MaxQuant", "proteinids", "intensity", also="peptidecountsall", unwanted=_DECOYS),
    Format("Olink", "assay", "npx quantifiedvalue", also="sampleid", unwanted=_OLINK_CONTROLS),
    Format(
        "a long table",
        "(gene|protein|metabolite|compound|analyte|feature|probe|transcript)(id|name|symbol)?",
        _MEASURE,
        also=names.WHO,
    ),
]
#: What a heading says about the scale of the values under it.
SCALES = {
    "numreads|(est|expected|raw|read)?counts?|(un)?stranded.*|forward|reverse": "counts",
    "(tpm|[fr]pkm|readspermillion).*": "abundances",
    "(lfq|reporter)?intensity.*|ibaq.*": "intensities",
    "(pcnormalized|ext)?npx": "logged",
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
    for pattern, advice in UNREAD.items():
        rows = names.meaning(pattern, grid.firsts[:100])
        # A long table may start with the column OlinkID too.
        if rows and not names.meaning("sampleid", grid.row(rows[0])):
            raise ValueError(f"bayesdr does not read {advice}")


def recognised(header: list[str]) -> Format | None:
    for known in FORMATS:
        has_all = all(
            names.meaning(part, header[:50]) for part in [known.gene, *known.also.split()]
        )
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
            start = r"[\W_]*".join(pattern[:-1]) + r"[ ._]+(\S.*)"
            matches = (re.fullmatch(start, heading, re.IGNORECASE) for heading in header)
            found = {column: match[1] for column, match in enumerate(matches) if match}
            # Beside "1 set" and "2 set", MaxQuant's "1" and "2" are sums of a channel over sets.
            channels = {name.split()[0] for name in found.values() if re.match(r"\d+ ", name)}
            found = {column: name for column, name in found.items() if name not in channels}
        if found:
            return pattern[:-1] if pattern.endswith("*") else header[min(found)], found
    return None


def declared(table: Table, request: Request, name: str) -> Table:
    """The table with the roles that its format, or the user, gives. `name` is the file's."""
    header, wanted = table.header, names.key(request.value_column or "")
    if not (known := recognised(header)) and not (wanted or request.sample_column):
        return table
    starts_names = known is None or "*" in known.values  # as in "iBAQ A", "iBAQ B"
    known = known or Format("a table", ".*", _MEASURE)
    chosen = f"{wanted}* {wanted}" if starts_names else wanted
    if not (found := _values(chosen if wanted else known.values, header)):
        raise ValueError(f"{option('value_column')} must name one of {some(header, 30)}.")
    samples = next(iter(names.meaning(names.WHO, header)), None)
    if request.sample_column:
        samples = names.find(request.sample_column, header, "sample_column")
    elif known.also == names.WHO and not names.repeated(table.column(samples or 0)):
        return table
    measure, values = found[0], {column: sample or name for column, sample in found[1].items()}
    taken = some([header[column] for column in values], 2)
    request.notes.append(f"Read as {known.name}: took {taken} ({option('value_column')} chooses).")
    unwanted = np.zeros(len(table.rows), dtype=bool)
    for heading, pattern in known.unwanted.items():
        for column in names.meaning(heading, header):
            unwanted |= pd.Index(table.column(column), dtype=str).str.fullmatch(pattern)
    if unwanted.any():
        warn(f"Left out {unwanted.sum():,} rows of decoys, contaminants or controls.")
    ids = next(column for column in names.meaning(known.gene, header) if column != samples)
    scale = next((scale for part, scale in SCALES.items() if names.means(part, measure)), None)
    roles = replace(table, rows=table.rows[~unwanted], ids=ids, values=values, samples=samples)
    return replace(roles, scale=scale, missing=0 if known.name == "MaxQuant" else np.nan)
