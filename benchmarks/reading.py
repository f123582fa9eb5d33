"""Time `read_expression` on 500 samples × 60,000 genes, next to `pandas.read_csv`."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import bayesdr as bdr

N_SAMPLES, N_GENES = 500, 60_000


def cpu_seconds(read: Callable[[], pd.DataFrame]) -> float:
    start = time.process_time()
    assert read().size == N_SAMPLES * N_GENES
    return time.process_time() - start


def write(path: Path, n_rows: int, n_columns: int, sep: str, decimal: str | None) -> None:
    """Values with up to three decimals, or else counts, under quoted names, as R writes them."""
    rng = np.random.default_rng(0)
    if decimal is None:
        pool = rng.lognormal(3, 3, 15_000).astype(int).astype(str).astype(object)
    else:
        pool = np.array([str(n / 1000).replace(".", decimal) for n in range(15_000)], object)
    with path.open("w") as file:
        print('""', *(f'"c{j}"' for j in range(n_columns)), sep=sep, file=file)
        for i in range(n_rows):
            print(f'"r{i}"', sep.join(rng.choice(pool, n_columns)), sep=sep, file=file)


def main() -> None:
    print("| file | MB | read_expression, CPU s | pandas.read_csv, CPU s |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "matrix.csv"
        for genes_in, sep, decimal in [
            ("rows", ",", "."),
            ("rows", ",", None),
            ("columns", ",", "."),
            ("rows", ";", ","),
        ]:
            shape = (N_GENES, N_SAMPLES) if genes_in == "rows" else (N_SAMPLES, N_GENES)
            write(path, *shape, sep, decimal)
            ours = partial(bdr.read_expression, path, genes_in=genes_in)
            theirs = partial(pd.read_csv, path, index_col=0, sep=sep, decimal=decimal or ".")
            repeats = 3 if genes_in == "rows" else 1
            best = np.min(
                [[cpu_seconds(ours), cpu_seconds(theirs)] for _ in range(repeats)], axis=0
            )
            name = f"{'decimals' if decimal else 'counts'}, genes in {genes_in}, `{sep}`"
            print(f"| {name} | {path.stat().st_size / 1e6:.0f} | {best[0]:.2f} | {best[1]:.2f} |")


if __name__ == "__main__":
    main()
