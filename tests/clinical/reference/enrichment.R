# Writes genes.csv and sets.csv, from this folder. Last run with R 4.2.2 and BiasedUrn 2.0.9.
set.seed(1)
n <- 20
probes <- sample(c(1, 2, 3, 5, 8, 20), 150, replace = TRUE)
marker <- as.integer(runif(150) < 1 - 0.96^probes | seq_along(probes) <= 8)
levels <- matrix(rnorm(n * 150), n)
levels[, 1:10] <- levels[, 1:10] + rnorm(n)
levels <- round(levels, 2)
sets <- list(module = 1:10, long = which(probes == 20), short = which(probes == 1), mixed = c(1:4, 60:90))

fit <- isoreg(probes, marker)
chance <- fit$yf[order(fit$ord)]
tested <- t(sapply(sets, function(set) {
  m <- length(set)
  odds <- mean(chance[set]) / mean(chance[-set])
  found <- sum(marker[set])
  p <- sum(BiasedUrn::dWNCHypergeo(found:m, m, 150 - m, sum(marker), odds, precision = 1e-12))
  r <- cor(levels[, set])
  effect <- 1 + (m - 1) * max(mean(r[upper.tri(r)]^2) - 1 / (n - 1), 0) / (1 - 1 / (n - 1))
  adjusted <- max(p, pnorm(qnorm(min(p, 1)) / sqrt(effect)))
  c(expected = sum(chance[set]), design_effect = effect, p_independent = p, p_value = adjusted)
}))
write.csv(data.frame(probes, marker, t(levels)), "genes.csv", row.names = FALSE)
members <- sapply(sets, paste, collapse = " ")
write.csv(data.frame(members, tested, q_value = p.adjust(tested[, "p_value"], "BH")), "sets.csv")
