# Runs limma on the jobs that limma.py left in a folder. The time of each leaves out reading and writing.
suppressMessages(library(edgeR))
setwd(commandArgs(trailingOnly = TRUE)[1])

m_values <- function(betas) {
  betas <- pmin(pmax(betas, 0.001), 0.999)
  log2(betas / (1 - betas))
}

jobs <- read.csv("jobs.csv")
for (job in seq_len(nrow(jobs))) {
  is_case <- scan(paste0(job, ".labels"), quiet = TRUE)
  values <- readBin(paste0(job, ".values"), "double", size = 4, n = jobs$features[job] * length(is_case))
  dim(values) <- c(jobs$features[job], length(is_case))
  design <- cbind(1, is_case)
  kept <- rep(TRUE, nrow(values))
  if (jobs$kind[job] == "betas") for (sample in seq_along(is_case)) values[, sample] <- m_values(values[, sample])
  seconds <- system.time(gcFirst = FALSE, {
    if (jobs$kind[job] == "counts") {
      kept <- filterByExpr(values, group = is_case)
      values <- voom(calcNormFactors(DGEList(values[kept, ])), design)
    }
    fit <- eBayes(lmFit(values, design))
    q_values <- p.adjust(fit$p.value[, 2], "BH")
  })[["elapsed"]]
  result <- matrix(NaN, length(kept), 4)
  result[kept, ] <- cbind(fit$coefficients[, 2], fit$t[, 2], fit$p.value[, 2], q_values)
  writeBin(c(seconds, result), paste0(job, ".result"))
}
