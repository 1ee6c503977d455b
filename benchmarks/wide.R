# Time fixest from a data frame and a formula to every coefficient.
source("common.R")
need("fixest")
setFixest_nthreads(0)
setFixest_notes(FALSE)

d <- given_frame()
factors <- grep("^g", names(d), value = TRUE)
numbers <- setdiff(names(d), c("y", factors))
formula <- as.formula(paste("y ~", paste(numbers, collapse = " + "), "|", paste(factors, collapse = " + ")))

run <- timed(function() {
  fit <- feols(formula, d)
  list(coeftable(fit), fixef(fit), ssr = fit$ssr)
})
answer(list(seconds = run$seconds, answer = run$found$ssr))
