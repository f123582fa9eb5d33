"""A frozen model in another cohort: its scores, and the page that reports them."""

from bayesdr.validation.validating import Validation, validate

__all__ = ["Validation", "validate"]
