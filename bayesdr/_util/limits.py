"""The size limits, checked before any work is done."""

import psutil

MOST_SAMPLES = 200_000
MOST_GENES = 5_000_000
MOST_CLASSES = 100
GRAM_COPIES = 6


def check_size(shape: tuple[int, ...], *, held: bool = True, fitting: bool = False) -> None:
    """Refuse a matrix past the limits. `held` says that it is a dense array already."""
    n_samples, n_genes = shape
    needed = 0 if held else 8 * n_samples * n_genes
    if fitting:
        needed += GRAM_COPIES * 8 * min(n_samples, n_genes) ** 2
    memory = psutil.virtual_memory().total
    size = f"{n_samples:,} samples × {n_genes:,} genes"
    if n_genes > MOST_GENES or (fitting and n_samples > MOST_SAMPLES):
        raise ValueError(
            f"X has {size}, past the limit of {MOST_SAMPLES:,} samples and {MOST_GENES:,} genes; "
            f"it needs at least {max(needed, 8 * n_samples * n_genes) / 1e9:,.1f} GB of memory."
        )
    if needed > memory:
        raise ValueError(
            f"X has {size}, which would need about {needed / 1e9:,.0f} GB of memory; "
            f"this machine has {memory / 1e9:,.0f} GB. Use fewer samples or genes."
        )
