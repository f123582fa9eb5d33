from bayesdr.reduction.classical.svd import SVD  # noqa: F401
