# Other methods, on the cases that effects_peers.py wrote into a folder. Files hold doubles.
#
#   Rscript effects.R limma|cox|edger|camera|ashr FOLDER
#
# A case is a list of matrices, each as its two dimensions and then its values by columns. The
# answer is a matrix with a row for each gene or set.
arguments <- commandArgs(trailingOnly = TRUE)

read_case <- function(path) {
  values <- readBin(path, "double", file.size(path) / 8)
  parts <- list()
  while (length(values)) {
    size <- values[1] * values[2]
    parts[[length(parts) + 1]] <- matrix(values[2 + seq_len(size)], values[1])
    values <- values[-seq_len(2 + size)]
  }
  parts
}

methods <- list(
  # Estimate, moderated standard error, its degrees of freedom, and the adjusted p-value.
  limma = function(X, design, contrast, trend) {
    fit <- limma::contrasts.fit(limma::lmFit(X, design), contrast)
    fit <- limma::eBayes(fit, trend = trend[1] > 0)
    cbind(fit$coefficients, fit$stdev.unscaled * sqrt(fit$s2.post), fit$df.total,
          p.adjust(fit$p.value, "BH"))
  },
  cox = function(X, outcome) {
    one <- function(x) {
      seen <- !is.na(x)
      fit <- survival::coxph.fit(
        matrix(x[seen]), survival::Surv(outcome[seen, 1], outcome[seen, 2]), NULL, NULL, 0,
        survival::coxph.control(), NULL, "breslow", NULL, resid = FALSE
      )
      c(fit$coefficients, sqrt(fit$var))
    }
    found <- t(apply(X, 1, one))
    cbind(found, 1e6, p.adjust(2 * pnorm(-abs(found[, 1] / found[, 2])), "BH"))
  },
  # Log fold change and adjusted p-value, by the quasi-likelihood test.
  edger = function(counts, design, contrast) {
    data <- edgeR::estimateDisp(edgeR::calcNormFactors(edgeR::DGEList(counts)), design)
    found <- edgeR::glmQLFTest(edgeR::glmQLFit(data, design), contrast = contrast)$table
    cbind(found$logFC, p.adjust(found$PValue, "BH"))
  },
  # Direction and adjusted p-value: at the default correlation, then with each set's own.
  camera = function(X, design, members) {
    sets <- apply(members > 0, 2, which, simplify = FALSE)
    do.call(cbind, lapply(c(0.01, NA), function(correlation) {
      found <- limma::camera(X, sets, design, inter.gene.cor = correlation, sort = FALSE)
      cbind(ifelse(found$Direction == "Up", 1, -1), found$FDR)
    }))
  },
  # The posterior mean, from the first three columns of limma's answer.
  ashr = function(found) {
    df <- median(found[, 3], na.rm = TRUE)
    ashr::get_pm(ashr::ash(found[, 1], found[, 2], df = if (df < 200) df))
  }
)

for (path in list.files(arguments[2], "[.]case$", full.names = TRUE)) {
  answer <- as.matrix(suppressWarnings(do.call(methods[[arguments[1]]], read_case(path))))
  writeBin(as.double(c(dim(answer), answer)), sub("case$", "answer", path))
}
