# Writes proc_scores.csv (simulated) and proc_results.csv. Run in this folder: Rscript proc.R
library(pROC)
set.seed(11)
draw <- function(name, cases, others, shift, digits) {
  is_case <- rep(c(1, 0), c(cases, others))
  common <- rnorm(cases + others)
  score <- function(by) round(plogis(by * is_case + common + rnorm(cases + others)), digits)
  data.frame(cohort = name, is_case = is_case, first = score(shift), second = score(shift / 2))
}
scores <- rbind(
  draw("balanced", 40, 40, 1.5, 6), draw("tied", 30, 50, 1.5, 1),
  draw("imbalanced", 6, 70, 2, 3), draw("below_chance", 20, 25, -1, 2)
)
results <- do.call(rbind, lapply(split(scores, scores$cohort), function(one) {
  curve <- function(score) roc(one$is_case, score, levels = c(0, 1), direction = "<")
  first <- curve(one$first)
  test <- roc.test(first, curve(one$second), method = "delong", paired = TRUE)
  data.frame(
    cohort = one$cohort[1], auc = as.numeric(auc(first)), variance = var(first, method = "delong"),
    p_value = test$p.value, low = test$conf.int[1], high = test$conf.int[2],
    made_with = paste("pROC", packageVersion("pROC"), "on R", getRversion())
  )
}))
write.csv(scores, "proc_scores.csv", row.names = FALSE, quote = FALSE)
write.csv(results, "proc_results.csv", row.names = FALSE, quote = FALSE)
