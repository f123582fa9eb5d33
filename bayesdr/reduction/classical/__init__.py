"""The published reductions: principal components, discriminants, SIR, PLS and linear scores."""
