# Rscript penalised.R FOLDER FAMILY PENALTY: time cv.glmnet from a data frame and a formula, and print JSON.
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
family <- arguments[2]
for (package in c("jsonlite", "glmnet", "survival"))
  if (!suppressMessages(require(package, character.only = TRUE, quietly = TRUE))) quit(status = 3)

names <- readLines(file.path(folder, "names.txt"))
values <- readBin(file.path(folder, "data.bin"), "double", file.size(file.path(folder, "data.bin")) / 8)
d <- as.data.frame(matrix(values, ncol = length(names), dimnames = list(NULL, names)))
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
fit <- suppressWarnings(glmnet(x, y, family = family, lambda = as.numeric(arguments[3]), cox.ties = "efron", control = list(thresh = 1e-12)))
cat(toJSON(list(seconds = median(whole[-1]), from_matrix = median(seconds[-1]), slopes = as.numeric(fit$beta)),
           auto_unbox = TRUE, digits = NA))
