from bayesdr.reduction.classical.discriminant import Canonical  # noqa: F401
