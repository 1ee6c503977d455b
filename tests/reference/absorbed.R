# Writes tests/reference/absorbed.json: fixest's fits with a factor of 400 levels, on rows that a formula gives.
# From the top of the checkout: Rscript tests/reference/absorbed.R
library(fixest)
library(jsonlite)

i <- 1:6000
d <- data.frame(x = sin(i * i), z = cos(3 * i * i) + (i %% 400) / 200, firm = i %% 400, year = (i * i) %% 23,
                team = (i %/% 7) %% 60, w = 1 + i %% 5)
d$z[i %% 50 == 0] <- NA
d$y <- d$x + sin(d$firm) + d$year / 10 + sin(7 * i * i) * (1 + d$x^2)

# Every level counts as a parameter, as it does in lm.
counted <- ssc(K.fixef = "full")
described <- function(...) {
  fit <- feols(y ~ x + z | firm + year, d, fixef.tol = 1e-11, ssc = counted, notes = FALSE, ...)
  firms <- fixef(fit, fixef.tol = 1e-11)$firm
  list(estimate = unname(coef(fit)), std_error = as.numeric(se(fit)), firms = unname(firms[2:6] - firms[1]))
}
fits <- list(plain = described(vcov = "iid"), weighted = described(vcov = "iid", weights = ~w),
             HC1 = described(vcov = "hetero"), cluster = described(vcov = ~team, weights = ~w))
write_json(fits, "tests/reference/absorbed.json", digits = 12, pretty = TRUE)
