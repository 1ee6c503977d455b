# Rscript penalised.R: write penalised.json, glmnet's coefficients for each family on R's own data.
suppressMessages({library(glmnet); library(survival); library(jsonlite); library(statmod)})
glmnet.control(epsnr = 1e-12, mxitnr = 200)

births <- MASS::birthwt
x <- as.matrix(births[c("age", "lwt", "smoke", "ht", "ui")])
w <- rep_len(1:3, nrow(x))
shift <- births$ptl / 4
# glmnet rescales these to add up to the number of columns, and the penalty is divided to undo that.
charged <- c(0, 1, 1, 1, 1)
cases <- list(
  gaussian = list(births$bwt, "gaussian", c(60, 5)),
  binomial = list(births$low, "binomial", c(0.04, 0.004)),
  poisson = list(births$ftv, "poisson", c(0.04, 0.004)),
  gamma = list(births$bwt, Gamma("log"), c(0.04, 0.004)),
  tweedie = list(births$ftv, tweedie(1.5, 0), c(0.04, 0.004)),
  cox = list(Surv(births$bwt, births$race != 2), "cox", c(0.04, 0.004))
)
solved <- function(case, alpha) {
  fit <- glmnet(x, case[[1]], family = case[[2]], weights = w, offset = shift, alpha = alpha, lambda = case[[3]] * 4 / 5,
                penalty.factor = charged, control = list(thresh = 1e-16), cox.ties = "efron")
  list(penalties = case[[3]], slopes = unname(t(as.matrix(fit$beta))))
}
results <- lapply(cases, function(case) list(lasso = solved(case, 1), elastic_net = solved(case, 0.5), ridge = solved(case, 0)))
write_json(results, "penalised.json", digits = 10)
