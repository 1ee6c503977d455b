# Arguments: FAMILY. Time one search by BIC from a data frame and a formula.
source("common.R")
need("MASS", "survival")

d <- given_frame()
scope <- reformulate(grep("^x", names(d), value = TRUE))
tasks <- list(
  binomial = function() step(glm(y ~ 1, binomial, d), scope, k = log(nrow(d)), trace = 0),
  negative_binomial = function() stepAIC(glm.nb(y ~ 1, d), scope, k = log(nrow(d)), trace = 0),
  cox = function() step(coxph(Surv(time, event) ~ 1, d), scope, k = log(sum(d$event)), trace = 0)
)
seconds <- system.time(found <- tasks[[arguments[1]]]())[["elapsed"]]
answer(list(seconds = seconds, slopes = as.list(coef(found))))
