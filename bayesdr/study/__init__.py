"""One reading of the user's inputs: which samples, and what each column means."""
