# Writes cohort.csv and expected.csv. Run in this folder: Rscript survival.R
library(survival)
set.seed(1)
n <- 150
d <- data.frame(a = round(rnorm(n), 1), b = round(runif(n), 2), group = sample(0:2, n, TRUE), fold = rep(0:2, 50))
death <- ceiling(8 * rexp(n) / exp(0.7 * d$a + 0.3 * d$group))
seen <- ceiling(runif(n, 0, 20))
d$time <- pmin(death, seen)
d$event <- as.integer(death <= seen)
write.csv(d, "cohort.csv", row.names = FALSE, quote = FALSE)

tight <- coxph.control(eps = 1e-11, toler.chol = 1e-13)
y <- Surv(d$time, d$event)
fit <- coxph(y ~ a + b + group, d, control = tight)
one <- coxph(y ~ a, d, control = tight)
km <- summary(survfit(y ~ 1, conf.type = "log-log"), times = c(1, 4, 9))
harrell <- concordance(y ~ a, d, reverse = TRUE)
expected <- list(
  coefficients = coef(fit),
  errors = sqrt(diag(vcov(fit))),
  log_likelihood = fit$loglik[2],
  stratified = coef(coxph(y ~ a + b + strata(fold), d, control = tight)),
  ridge = coef(coxph(y ~ ridge(a, b, theta = 5, scale = FALSE), d, control = tight)),
  score_test = one$score,
  zph = cox.zph(one)$table[1, "chisq"],
  harrell = c(harrell$concordance, harrell$var),
  harrell_within_folds = concordance(y ~ a + strata(fold), d, reverse = TRUE)$concordance,
  uno = concordance(y ~ a, d, reverse = TRUE, timewt = "n/G2", ymax = 9)$concordance,
  kaplan_meier = c(km$surv, km$lower, km$upper),
  log_rank = survdiff(y ~ group, d)$chisq,
  log_rank_within_folds = survdiff(y ~ group + strata(fold), d)$chisq
)
rows <- paste0(rep(names(expected), lengths(expected)), ",", sprintf("%.12g", unlist(expected)))
writeLines(c(paste("# survival", packageVersion("survival")), "name,value", rows), "expected.csv")
