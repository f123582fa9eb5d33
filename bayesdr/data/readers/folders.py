"""Input that is not one table: a file for each sample, 10x's folders, and h5ad."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from bayesdr.data.readers import names
from bayesdr.data.readers.files import format_of, read_bytes, read_lines
from bayesdr.data.readers.formats import FILE_NAMES
from bayesdr.data.readers.grid import check_cells
from bayesdr.data.readers.request import Request, option, some, warn

_EXTENSIONS = r"(\.(txt|tsv|csv|tab|xlsx|sf|counts?|htseq|gz|bz2|xz))*$"
_HIDDEN = r"(^|/)(\.|logs/|raw_\w+_bc_matri)"  # Cell Ranger's raw matrix has the empty droplets
_NOT_A_SAMPLE = r"(?i)manifest|readme|sheet|samples\.|clinical|metadata|annotations|tx2gene"


def files_in(folder: Path) -> list[Path]:
    """The files of the first known name, at any depth; or else those of the commonest type."""
    inside = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    files = [path for path in inside if not re.search(_HIDDEN, path.as_posix())]
    for pattern in FILE_NAMES:
        if found := [path for path in files if re.search(rf"({pattern})(\.gz)?$", path.name)]:
            break
    else:
        found = [path for path in files if not re.search(_NOT_A_SAMPLE, path.name)]
        types = Counter(map(format_of, found)).most_common(1)
        found = [path for path in found if format_of(path) == types[0][0]]
    if not found:
        raise ValueError(f"{folder} has no files of expression values.")
    rest = {path.parts[0] for path in files} - {path.parts[0] for path in found}
    if rest and format_of(found[0]) != "mtx":
        warn(f"Read files like {found[0].name!r} from {folder}, and left out {some(sorted(rest))}.")
    return [folder / path for path in found]


def sample_name(path: Path) -> str:
    """What the file's name has besides that which its pipeline gave it, or else its folder's."""
    name = re.sub(rf"(?i)([._-]?({'|'.join(FILE_NAMES)}))?{_EXTENSIONS}", "", path.name, count=1)
    return name or path.absolute().parent.name


def joined(frames: list[pd.DataFrame], paths: list[Path]) -> pd.DataFrame:
    """Stack files' samples. One-sample files that share a name are named by file, or folder."""
    genes = frames[0].columns
    for frame, path in zip(frames, paths, strict=True):
        if frame.columns.equals(genes):
            continue
        odd = genes.symmetric_difference(frame.columns)
        if len(odd) or not (frame.columns.is_unique and genes.is_unique):
            detail = f"only one has {some(odd)}" if len(odd) else "names repeat, in another order"
            raise ValueError(f"{paths[0]} and {path} do not have the same genes: {detail}.")
    X = pd.concat(frames, ignore_index=all(isinstance(f.index, pd.RangeIndex) for f in frames))
    folders = zip(*(reversed(path.absolute().parent.parts) for path in paths), strict=False)
    for ids in (X.index, list(map(sample_name, paths)), *folders):
        if len(ids) == len(X) and not names.repeated(ids):
            return X.set_axis(pd.Index(ids))
    return X


@contextmanager
def open_h5ad(path: Path) -> Iterator[Any]:
    import anndata

    path.stat()  # a missing file is not a damaged one
    try:
        with warnings.catch_warnings(action="ignore"):  # about repeated names and old versions
            data = anndata.read_h5ad(path, backed="r")
        with closing(data.file):
            yield data
    except (OSError, KeyError, TypeError) as error:
        raise ValueError(f"it is damaged or not an h5ad file ({error}).") from error


def read_h5ad(path: Path, request: Request) -> tuple[pd.DataFrame, pd.DataFrame]:
    layer = request.layer or "X"
    with open_h5ad(path) as data:
        layers = {"X": data.X} if "X" in data.file else {}
        layers |= {name: data.layers[name] for name in data.layers if name}
        layers |= {"raw": data.raw.X} if data.raw else {}
        if layer not in layers:
            raise ValueError(f"it has no {some(layer)}. {option('layer')} can be {some(layers)}.")
        var = data.raw.var if layer == "raw" else data.var
        check_cells(data.n_obs * len(var))
        is_gene = ~var.index.isin(tallies := var.index[names.meaning(names.TALLY, var.index)])
        request.notes += [f"Left out as tallies of reads: {some(tallies)}."] if len(tallies) else []
        return _labelled(layers[layer][:], data.obs_names, var, is_gene, request)


def read_10x(path: Path, request: Request) -> tuple[pd.DataFrame, pd.DataFrame]:
    from scipy.io import mmread

    def beside(*kinds: str) -> pd.DataFrame:
        start = path.name.rpartition("matrix")[0]
        for other in sorted(path.parent.iterdir()):
            if other.name.removesuffix(".gz") in [f"{start}{kind}.tsv" for kind in kinds]:
                lines = map(str.strip, read_lines(other, request.encoding))
                return pd.DataFrame([line.split("\t") for line in lines if line])
        raise ValueError(f"a 10x matrix needs the file {start}{kinds[0]}.tsv beside it.")

    barcodes, var = beside("barcodes")[0], beside("features", "genes").set_index(0)
    var = var.rename(columns={1: "gene_symbol", 2: "feature_type"}).rename(columns=str)
    values = mmread(io.BytesIO(read_bytes(path)), spmatrix=False).T
    if values.shape != (len(barcodes), len(var)):
        raise ValueError(f"it does not fit the {len(barcodes):,} barcodes and {len(var):,} genes.")
    check_cells(len(barcodes) * len(var))
    is_gene = (var == "Gene Expression").any(axis=1).to_numpy()
    if is_gene.any() and not is_gene.all():
        warn(f"Left out features that are not genes: {some(var.index[~is_gene])}.")
    X, var = _labelled(values, pd.Index(barcodes), var, is_gene | ~is_gene.any(), request)
    X.attrs["scale"] = "counts" if values.dtype.kind in "iu" else None
    return X, var


def _labelled(
    values: Any, samples: pd.Index, var: pd.DataFrame, kept: Any, request: Request
) -> tuple[pd.DataFrame, pd.DataFrame]:
    values = values if values.dtype.kind == "f" else values.astype(float)
    values = values.toarray() if hasattr(values, "toarray") else values
    if request.gene_column is not None:
        column = var.columns[names.find(request.gene_column, var.columns.to_list(), "gene_column")]
        var = var.set_axis(var[column].astype(str).fillna("")).drop(columns=column)
    return pd.DataFrame(values, samples, var.index, copy=False).loc[:, kept], var[kept]
