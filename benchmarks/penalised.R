# Arguments: FAMILY PENALTY. Time cv.glmnet from a data frame and a formula.
source("common.R")
need("glmnet", "survival")

family <- arguments[1]
d <- given_frame()
formula <- if (family == "cox") Surv(y, event) ~ . else y ~ .
y <- if (family == "cox") Surv(d$y, d$event) else d$y

seconds <- c()
whole <- c()
while (length(seconds) < 8 && (length(seconds) < 2 || sum(whole) < 4)) {
  begun <- Sys.time()
  x <- model.matrix(formula, d)[, -1]
  built <- Sys.time()
  suppressWarnings(coef(cv.glmnet(x, y, family = family), s = "lambda.min"))
  seconds <- c(seconds, as.numeric(Sys.time() - built, units = "secs"))
  whole <- c(whole, as.numeric(Sys.time() - begun, units = "secs"))
}
fit <- suppressWarnings(glmnet(x, y, family = family, lambda = as.numeric(arguments[2]), cox.ties = "efron", control = list(thresh = 1e-12)))
answer(list(seconds = median(whole[-1]), from_matrix = median(seconds[-1]), slopes = as.numeric(fit$beta)))
