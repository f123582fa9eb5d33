# mixOmics' DIABLO on fixed splits. The argument is a folder with samples.csv (y, then a column of
# fold numbers for each repeat) and a CSV file for each block. Prints one error rate per setting.
suppressMessages({ library(mixOmics); library(dplyr) })  # its predict() needs dplyr attached
folder <- commandArgs(TRUE)[1]
samples <- read.csv(file.path(folder, "samples.csv"))
files <- setdiff(list.files(folder), "samples.csv")
blocks <- lapply(setNames(file.path(folder, files), files), function(f) as.matrix(read.csv(f)))
rows <- function(chosen) lapply(blocks, function(block) block[chosen, ])
blocks <- lapply(blocks, `rownames<-`, paste0("s", seq_len(nrow(samples))))
y <- factor(samples$y)
cat("kept,distance,error\n")
for (kept in c(10, 25, 50)) {
  wrong <- NULL
  for (fold in samples[-1]) for (k in unique(fold)) {
    keep <- lapply(blocks, function(block) c(kept, kept))
    design <- 0.1 * (1 - diag(length(blocks)))
    fit <- suppressMessages(block.splsda(rows(fold != k), y[fold != k], ncomp = 2, keepX = keep, design = design))
    votes <- predict(fit, rows(fold == k))$WeightedVote
    wrong <- rbind(wrong, sapply(votes, function(vote) is.na(vote[, 2]) | vote[, 2] != y[fold == k]))
  }
  cat(sprintf("%d,%s,%.4f\n", kept, colnames(wrong), colMeans(wrong)), sep = "")
}
