"""What the field's usual row and column names mean, whatever their case and punctuation."""

import re
from collections.abc import Collection, Iterable, Sequence

import pandas as pd

from bayesdr.data.readers.request import option, some
from bayesdr.study.ids import match_ids

IDENTIFIER = (
    "(gene|probe|set|feature|transcript|protein|target|tracking|tag|locus|entrez|ensembl|hugo|hgnc"
    "|ncbi|refseq|symbol|accession|id|identifier|name|number|no|ref|row|index|unnamed0|external"
    "|sample|patient|subject|case|cell|barcode|hybridization|stable|official|mirna|geo|short|s)+"
    "(?<!^s)"
)
# Narrower, for columns of numbers: a sample may be called Ref, and a gene SET.
NUMERIC_ID = (
    f"({IDENTIFIER})?(ids?|identifier|name|number|index|barcode)|gene|probe|patient|unnamed0"
)
SAMPLE_ID = "sample(id|name|identifier)?|geoaccession|cases?submitterid"
WHO = "(sample|patient|subject)s?(id|name)?"
DESCRIPTION = ".*(description|title|definition|biotype)|desc|notes?|comments?|genetype"
GENE_FACT = (
    "chr|chrom|chromosome(name)?|seqnames?|strand|width|(gene|transcript|exon|protein|effective|eff)?length"
    "|(gene|tx|tss|chrom)?(start|end|stop)(position|pos|bp)?|position|(percent)?gccontent"
    "|entrez.*|(gene|tax|ncbigene)id|gweight|gorder|basemean|aveexpr|logcpm|lfcse|stat|fdr|padj"
    "|log2?(fc|foldchange)|foldchange|.*(pval|pvalue|qval|qvalue)|.*detection|(abs)?call[0-9]*"
    "|(row|grand)?(totals?|sums?|means?|average|median)|avg|sd|stdev|variance"
    "|n(proteotypic)?sequences"
)
ALSO_A_SAMPLE = "sd|stat|fdr|chr|start|end|stop|total|call"  # initials, fractions and time points
TALLY = "n?(nofeature|ambiguous)|toolowaqual|notaligned|alignmentnotunique|nunmapped|nmultimapping"
# Matched against genes, so these hold nothing that is also a symbol, such as MAX or GC.
TOTAL = "(grand|column|col|row)?(totals?|sums?|means?|average|median)|total(counts|reads)"
TRAIT = (
    "class|label|target|response|outcome|status|group|condition|diagnosis|subtype|batch"
    "|phenotype|treatment|dose|diet|age|sex|gender|time|timepoint|event"
)
LABEL = f"{TRAIT}|(sample|patient|subject)(id)?|librarysize|eweight"
_NOT_LETTERS = re.compile(r"[\W_]")


def key(name: str) -> str:
    return _NOT_LETTERS.sub("", name.casefold())


def means(pattern: str, name: str) -> bool:
    return re.fullmatch(pattern, key(name)) is not None


def meaning(pattern: str, names: Iterable[str]) -> list[int]:
    """The places of the names that `means` accepts, found at once."""
    keys = pd.Index(names, dtype=str).str.lower().str.replace("[^0-9a-zà-힣]", "", regex=True)
    return keys.str.fullmatch(pattern).nonzero()[0].tolist()


def heads_ids(name: str) -> bool:
    """Whether a heading is one that a column of ids has; R and pandas leave it empty."""
    return not name or means(IDENTIFIER, name)


def find(wanted: str, names: Sequence[str], option_name: str) -> int:
    """The place of a name that the user gave: as typed, or else in any case and punctuation."""
    places = [j for j, name in enumerate(names) if name == wanted]
    places = places or [j for j, name in enumerate(names) if key(name) == key(wanted)]
    if len(places) != 1:
        problem = "occurs more than once in" if places else "is not among"
        given = f"{some(wanted)}, given as {option(option_name)}"
        raise ValueError(f"{given}, {problem} {some(names, 20)}.")
    return places[0]


def overlap(samples: Collection[str], table: Collection[str]) -> int:
    """How many of a table's ids belong to a matrix's samples."""
    ours, theirs = (set(ids) - {""} for ids in (samples, table))
    return len(set(match_ids(ours, theirs).rows) - {-1}) if ours and theirs else 0


def is_row_counter(name: str, cells: Sequence[str]) -> bool:
    """Whether a column is the nameless row numbers that R and pandas write."""
    return key(name) in ("", "x", "unnamed0") and all(cell.isdecimal() for cell in cells)


def repeated(ids: Iterable[str]) -> list[str]:
    index = pd.Index(list(ids))
    return index[index.duplicated()].unique().to_list()
