"""Open users' expression matrices and sample sheets as labelled DataFrames."""

from bayesdr.data.readers.expression import map_genes, read_annotation, read_expression
from bayesdr.data.readers.samples import read_samples

__all__ = ["map_genes", "read_annotation", "read_expression", "read_samples"]
