# Arguments: TASK [NUMBER]. Time one peer from a data frame and a formula, or give one of R's data sets.
source("common.R")
task <- arguments[1]
number <- as.numeric(arguments[2])
packages <- c(leaps = "leaps", glmnet = "glmnet", plsr = "pls", lmSubsets = "lmSubsets", lmSelect = "lmSubsets",
              innsbruck = "lmSubsets", diabetes64 = "lars", dredge = "MuMIn")
need(na.omit(packages[task]))

if (task %in% c("innsbruck", "diabetes64")) {
  if (task == "innsbruck") {
    data("IbkTemperature")
    d <- na.omit(IbkTemperature)
    names(d)[names(d) == "temp"] <- "y"
  } else {
    data("diabetes")
    d <- data.frame(unclass(diabetes$x2), y = diabetes$y)
  }
  answer(as.list(d))
  quit()
}

d <- given_frame()
scope <- reformulate(setdiff(names(d), "y"), "y")
stepped <- function(model, direction) step(model, scope, direction = direction, k = log(nrow(d)), trace = 0)
columns <- function() model.matrix(y ~ ., d)[, -1]

# Each task is the work that is timed, and the figure that must agree with ours.
tasks <- list(
  mixed = list(function() stepped(lm(y ~ 1, d), "both"), deviance),
  backward = list(function() stepped(lm(y ~ ., d), "backward"), deviance),
  dredge = list(function() model.avg(dredge(lm(y ~ ., d, na.action = na.fail))),
                function(found) sum(abs(coef(found, full = TRUE)))),
  leaps = list(function() {
    found <- regsubsets(y ~ ., d, nvmax = ncol(d) - 1, method = "forward")
    list(found, coef(found, which.min(summary(found)$bic)))
  }, function(found) sum(summary(found[[1]])$rss)),
  glmnet = list(function() coef(cv.glmnet(columns(), d$y), s = "lambda.min"),
                function(found) deviance(glmnet(columns(), d$y, lambda = number))),
  plsr = list(function() plsr(y ~ ., data = d, scale = TRUE, validation = "CV"),
              function(found) sum(residuals(found)[, 1, number]^2)),
  lmSubsets = list(function() lmSubsets(y ~ ., d), function(found) sum(found$submodel$RSS[found$submodel$SIZE > 1])),
  lmSelect = list(function() lmSelect(y ~ ., d, penalty = "BIC"), function(found) unname(deviance(found)))
)

run <- timed(tasks[[task]][[1]])
answer(list(seconds = run$seconds, answer = tasks[[task]][[2]](run$found)))
