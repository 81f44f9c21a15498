# Simulates the counts in this folder and saves limma's results for them: Rscript limma.R
# Run with R 4.2.2, limma 3.54.1 and edgeR 3.40.2.
suppressMessages(library(edgeR))
set.seed(1)
genes <- 400
samples <- data.frame(
  sample = sprintf("s%02d", 1:18), is_case = rep(c(FALSE, TRUE), 9), patient = sprintf("p%d", rep(1:9, each = 2)),
  subtype = rep(c("a", "b", "c"), each = 6), age = round(rnorm(18, 60, 9)), plate = sample(c("x", "y", "z"), 18, TRUE)
)
means <- outer(exp(rnorm(genes, 4, 2)), exp(rnorm(18, 0, 0.4))) * exp(matrix(rnorm(genes * 9, 0, 0.3), genes))[, rep(1:9, each = 2)]
means[1:60, samples$is_case] <- means[1:60, samples$is_case] * 3
counts <- matrix(rnbinom(genes * 18, mu = means, size = rgamma(genes, 4, 0.5)), genes)
# Estimated counts have few ties. edgeR leaves ties in TMM to rounding error, which cannot be matched.
counts <- counts + (counts > 0) * round(runif(length(counts)), 2)
dimnames(counts) <- list(sprintf("g%03d", 1:genes), samples$sample)

voomed <- function(design, group = samples$is_case) {
  lmFit(voom(calcNormFactors(DGEList(counts[filterByExpr(counts, group = group), ])), design), design)
}
fit_of <- function(formula) voomed(model.matrix(formula, samples))
logs <- log2(counts + 1)[rowMeans(counts) > 2, ]
logs[seq(5, length(logs), by = 41)] <- NA
fits <- list(
  plain = eBayes(fit_of(~is_case))[, 2],
  covariates = eBayes(fit_of(~ is_case + age + plate))[, 2],
  paired = eBayes(fit_of(~ is_case + patient))[, 2],
  trend = eBayes(lmFit(logs, model.matrix(~is_case, samples)), trend = TRUE)[, 2]
)
by_subtype <- voomed(model.matrix(~ 0 + subtype, samples), samples$subtype)
for (class in 1:3) {
  # Refitting with the contrast as a coefficient is exact, which contrasts.fit is not under weights.
  design <- contrastAsCoef(by_subtype$design, 1.5 * (1:3 == class) - 0.5)$design
  fits[[letters[class]]] <- eBayes(voomed(design, samples$subtype))[, 1]
}
results <- do.call(rbind, Map(function(name, fit) data.frame(
  analysis = name, gene = rownames(fit), log2_fold_change = signif(fit$coefficients[, 1], 6),
  t = signif(fit$t[, 1], 6), p_value = signif(fit$p.value[, 1], 6)
), names(fits), fits))
write.csv(samples, "samples.csv", row.names = FALSE, quote = FALSE)
write.csv(counts, "counts.csv", quote = FALSE)
write.csv(results, "results.csv", row.names = FALSE, quote = FALSE)
