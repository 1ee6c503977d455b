# Writes tests/formula/r_values.json: lm's fit of each formula, and its predictions for new rows.
# From the top of the checkout: Rscript tests/reference/formulas.R
library(splines)
library(jsonlite)
rcs <- rms::rcs

set.seed(1)
rows <- function(n, wide) data.frame(
  x = round(runif(n, 2 - wide, 9 + 4 * wide), 2), z = round(rnorm(n, 0, 1 + wide), 2), k = sample(1:6, n, TRUE),
  tied = pmax(0, round(rnorm(n, 0.5, 3))), g = sample(c("a", "b", "c"), n, TRUE), h = sample(c("u", "v"), n, TRUE),
  flag = runif(n) > 0.5, Sepal.Length = round(runif(n, 4, 8), 1), `net income` = round(rlnorm(n), 2),
  check.names = FALSE
)
data <- rows(60, 0)
data$y <- round(20 + data$x + data$z * (data$g == "b") + rnorm(60), 2)
data$gappy <- ifelse(seq_len(60) %% 10 == 0, NA, round(rnorm(60, 2), 2))
# The first two new rows lie outside the range of x, on either side.
new <- rows(5, 1)
new$x[1:2] <- c(0.5, 14)
new$gappy <- c(1, 3, NA, 2.5, 0)

# patsy's coding, which differs from R's only in which columns span the space, or in their scale.
same_span <- c(
  "y ~ g:h", "y ~ g:h:x + z", "y ~ g/h/x", "y ~ (g + h)/x", "y ~ x %in% g %in% h", "y ~ . - k + g:h - g - h",
  "y ~ x * g - x", "y ~ 0 + x:g + h", "y ~ 0 + g:h", "y ~ x:g + x:h"
)
# R's predict learns these again from the new rows, so only the fit is a reference.
relearnt <- c(
  "y ~ C(factor(g), contr.SAS)", "y ~ C(factor(k), sum)",
  "y ~ C(factor(g), contr.treatment(3))", "y ~ C(factor(k), contr.treatment(6, base = 3))",
  "y ~ C(factor(k + 1), contr.treatment, base = 2)", "y ~ C(factor(g), contr.sum(3))", "y ~ C(factor(k), contr.poly(6))",
  "y ~ cut(x, 3)", "y ~ cut(k, 5)", "y ~ cut(k, breaks = 5, right = FALSE)", "y ~ cut(z, 4, labels = FALSE)",
  "y ~ cut(x, 2, c('low', 'high'))", "y ~ factor(g, labels = c('z', 'y', 'x'))", "y ~ factor(k, labels = 'K')",
  "y ~ factor(g, labels = c('one', 'other', 'other'))", "y ~ relevel(factor(h, labels = c('yes', 'no')), 'no')",
  "y ~ ordered(g, labels = c('low', 'mid', 'high'))"
)
formulas <- c(
  "y ~ .", "log(y) ~ . - x - g", "y ~ (. - tied - flag - k - g - `net income`)^2",
  "y ~ (x + z + g)^2", "y ~ (x + z + k)^3 - x:z", "y ~ (x + z:k + h)^2", "y ~ x * z * h", "y ~ (x + z) * (g + h)",
  "y ~ g + x %in% g", "y ~ g / x", "y ~ g / (x + z)", "y ~ x + z - x + x", "y ~ z:x + x:z", "y ~ x * x",
  "y ~ x - 1", "y ~ -1 + g + x", "y ~ 0 + g + h", "y ~ 0 + x + 1", "y ~ x - 0", "y ~ 0 + flag", "y ~ 1",
  "y ~ Sepal.Length + `net income`", "y - z ~ x", "y / x ~ z", "I(y^2) ~ x", "-y ~ x", "scale(y) ~ scale(x)",
  "y ~ log(x) + log2(k) + log10(Sepal.Length) + log1p(tied) + exp(z) + sqrt(x) + abs(z)",
  "y ~ log(x, 3) + log(k, base = 10)", "y ~ round(z) + floor(x) + ceiling(Sepal.Length) + sign(z)",
  "y ~ sin(2 * pi * x / 12) + cos(x)", "y ~ I(k^2 + 1)", "y ~ I(-z^2) + I(2^-k) + I(x^2^0.5)",
  "y ~ I(k %% 4) + I(-k %/% 4) + I(2 * z %% 1)", "y ~ I(x > 4 & z < 0 | k == 1)", "y ~ I(!flag) + I(!x > 5)",
  "y ~ I(flag * x) + as.numeric(z > 0) + as.integer(x)", "y ~ I(flag == 'TRUE')", "y ~ I(k == '3') + I(g != 'a')",
  "y ~ I(g %in% c('a', 'c')) + I(k %in% c(1:2, 6))", "y ~ I(gappy %in% c(NA, 2))", "y ~ I(gappy > 2)",
  "y ~ I(gappy > 2 | x > 0)", "y ~ ifelse(z > 0, x, 0)", "y ~ ifelse(x > 6, 'high', ifelse(x > 4, 'mid', 'low'))",
  "y ~ ifelse(k > 4, 'many', g)", "y ~ ifelse(x > 8.5, NA, x)", "y ~ is.na(gappy) + ifelse(is.na(gappy), 0, gappy)",
  "y ~ pmin(x, 5) + pmax(z, 0, k - 4)", "y ~ pmax(gappy, 2, na.rm = TRUE)",
  "y ~ factor(k)", "y ~ as.factor(k) + x", "y ~ as.character(k)", "y ~ factor(g, levels = c('c', 'a', 'b'))",
  "y ~ factor(h, levels = c('v', 'u'), labels = c('yes', 'no'))", "y ~ relevel(factor(g), ref = 'b')",
  "y ~ relevel(factor(g), 3)", "y ~ relevel(factor(k + 1), ref = 2)", "y ~ ordered(k)", "y ~ factor(k, ordered = TRUE)",
  "y ~ C(factor(g), contr.sum)", "y ~ C(factor(k), contr.helmert)", "y ~ cut(x, c(0, 4, 6, Inf))",
  "y ~ cut(k, c(1, 3, 6), include.lowest = TRUE)", "y ~ cut(k, c(1, 3, 6), include.lowest = TRUE, right = FALSE)",
  "y ~ x + offset(z)", "y ~ offset(log(x)) + g + offset(z)", "y ~ scale(x) * scale(z)", "y ~ scale(x, scale = FALSE)",
  "y ~ scale(x, center = FALSE)", "y ~ scale(log(x), center = 1, scale = 2)", "y ~ scale(gappy)", "y ~ poly(x, 1)", "y ~ poly(x, 4)",
  "y ~ poly(k, degree = 5)", "y ~ poly(x, 3, raw = T)", "y ~ poly(x, 2) * h", "y ~ poly(x, 2):poly(z, 2)",
  "y ~ ns(x)", "y ~ ns(x, 4)", "y ~ splines::ns(log(x), df = 3)", "y ~ ns(tied, df = 4)", "y ~ ns(gappy, 3)",
  "y ~ ns(x, knots = c(4, 6))", "y ~ ns(x, df = 3, Boundary.knots = c(3, 8))", "y ~ 0 + ns(x, 4, intercept = TRUE)",
  "y ~ bs(x)", "y ~ bs(x, df = 6)", "y ~ bs(x, knots = 5, degree = 1)", "y ~ bs(tied, df = 5)",
  "y ~ bs(x, df = 4, degree = 2) + g", "y ~ bs(x, df = 5, Boundary.knots = c(3, 8))",
  "y ~ rcs(x)", "y ~ rcs(x, 3)", "y ~ rcs(z, 4) + h", "y ~ rcs(x, c(3, 5, 6, 8))", "y ~ rcs(k, 3)", "y ~ rcs(tied, 4)",
  "y ~ rcs(pmax(x, 4), 4)", "y ~ rcs(pmin(pmax(x, 3.5), 8), 3)", "y ~ rcs(pmin(x, 7), 7)", same_span, relearnt
)

case <- function(text) {
  fit <- suppressMessages(lm(as.formula(text), data))
  scores <- suppressWarnings(predict(fit, if (text %in% relearnt) data else new, interval = "prediction"))[1:5, ]
  list(
    formula = unbox(text), relearnt = unbox(text %in% relearnt), rss = unbox(deviance(fit)), df_resid = unbox(fit$df.residual),
    estimates = if (text %in% same_span) numeric() else sort(unname(coef(fit))),
    prediction = unname(scores[, "fit"]), high = unname(scores[, "upr"])
  )
}
json <- function(value, ...) toJSON(value, digits = I(11), na = "null", ...)
cases <- vapply(formulas, function(text) json(suppressWarnings(case(text))), "")
writeLines(c(
  paste0('{"data":', json(data, dataframe = "columns"), ","), paste0('"new":', json(new, dataframe = "columns"), ","),
  '"cases":[', paste(cases, collapse = ",\n"), "]}"
), "tests/formula/r_values.json")
