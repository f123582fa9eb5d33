"""The estimators, which join the study, the reduction, the GLM and the gene scores."""
