# Rscript likelihoods.R TASK FILE: time one search by BIC from a data frame and a formula, and print JSON.
arguments <- commandArgs(trailingOnly = TRUE)
for (package in c("jsonlite", "MASS", "survival"))
  if (!suppressMessages(require(package, character.only = TRUE, quietly = TRUE))) quit(status = 3)

d <- read.csv(arguments[2])
scope <- reformulate(grep("^x", names(d), value = TRUE))
tasks <- list(
  binomial = function() step(glm(y ~ 1, binomial, d), scope, k = log(nrow(d)), trace = 0),
  negative_binomial = function() stepAIC(glm.nb(y ~ 1, d), scope, k = log(nrow(d)), trace = 0),
  cox = function() step(coxph(Surv(time, event) ~ 1, d), scope, k = log(sum(d$event)), trace = 0)
)
seconds <- system.time(found <- tasks[[arguments[1]]]())[["elapsed"]]
cat(toJSON(list(seconds = seconds, slopes = as.list(coef(found))), auto_unbox = TRUE, digits = NA))
