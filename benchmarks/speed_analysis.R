# What `bayesdr fit` is timed against: Rscript speed_analysis.R MATRIX SHEET FOLDER
# It reads the same files, cross-validates an elastic net, fits it once more, and writes limma's table.
arguments <- commandArgs(TRUE)
suppressMessages({
  library(glmnet)
  library(limma)
})
expression <- as.matrix(read.delim(arguments[1], row.names = 1))
y <- factor(read.csv(arguments[2], row.names = 1)[colnames(expression), "status"])
X <- t(expression)

set.seed(0)
fold <- integer(length(y))
fold[order(y, runif(length(y)))] <- rep_len(1:10, length(y))
elastic_net <- function(rows) cv.glmnet(X[rows, ], y[rows], family = "binomial", alpha = 0.5)
held_out <- numeric(length(y))
for (k in 1:10) {
  fit <- elastic_net(fold != k)
  held_out[fold == k] <- predict(fit, X[fold == k, ], s = "lambda.min", type = "response")
}
saveRDS(elastic_net(fold > 0), file.path(arguments[3], "model.rds"))
write.csv(data.frame(y, held_out), file.path(arguments[3], "predictions.csv"))
genes <- topTable(eBayes(lmFit(expression, model.matrix(~y))), coef = 2, number = Inf)
write.csv(genes, file.path(arguments[3], "genes.csv"))
