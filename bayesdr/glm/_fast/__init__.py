"""A compiler that samples the built-in models without PyMC's start-up time."""
