# Rscript peers.R TASK FOLDER [NUMBER]: time one peer from a data frame and a formula, and print JSON.
arguments <- commandArgs(trailingOnly = TRUE)
task <- arguments[1]
folder <- arguments[2]
number <- as.numeric(arguments[3])

packages <- c(leaps = "leaps", glmnet = "glmnet", plsr = "pls", lmSubsets = "lmSubsets", lmSelect = "lmSubsets",
              innsbruck = "lmSubsets", diabetes64 = "lars", dredge = "MuMIn")
for (package in c("jsonlite", na.omit(packages[task])))
  if (!suppressMessages(require(package, character.only = TRUE, quietly = TRUE))) quit(status = 3)

if (task %in% c("innsbruck", "diabetes64")) {
  if (task == "innsbruck") {
    data("IbkTemperature")
    d <- na.omit(IbkTemperature)
    names(d)[names(d) == "temp"] <- "y"
  } else {
    data("diabetes")
    d <- data.frame(unclass(diabetes$x2), y = diabetes$y)
  }
  write.csv(d, file.path(folder, "data.csv"), row.names = FALSE)
  cat("{}")
  quit()
}

if (file.exists(file.path(folder, "data.bin"))) {
  names <- readLines(file.path(folder, "names.txt"))
  values <- readBin(file.path(folder, "data.bin"), "double", file.size(file.path(folder, "data.bin")) / 8)
  d <- as.data.frame(matrix(values, ncol = length(names), dimnames = list(NULL, names)))
} else {
  d <- read.csv(file.path(folder, "data.csv"), stringsAsFactors = TRUE, na.strings = "")
}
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

# As for statselect: the first run warms up, unless it is the only one.
seconds <- c()
while (length(seconds) < 16 && sum(seconds[-1]) < 2 && sum(seconds[1], na.rm = TRUE) < 5) {
  begun <- Sys.time()
  found <- tasks[[task]][[1]]()
  seconds <- c(seconds, as.numeric(Sys.time() - begun, units = "secs"))
}
cat(toJSON(list(seconds = median(if (length(seconds) > 1) seconds[-1] else seconds), answer = tasks[[task]][[2]](found)),
           auto_unbox = TRUE, digits = NA))
