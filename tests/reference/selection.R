# Writes selection.json. Run it through selection.py, which exports the data and passes its folder.
suppressMessages({library(leaps); library(lars); library(pls); library(glmnet); library(jsonlite)})
arguments <- commandArgs(trailingOnly = TRUE)
data_set <- function(name) na.omit(read.csv(file.path(arguments[1], paste0(name, ".csv")), stringsAsFactors = TRUE, na.strings = ""))
hitters <- data_set("hitters")

paths <- sapply(c("forward", "backward", "exhaustive"), simplify = FALSE, function(method) {
  found <- summary(regsubsets(Salary ~ ., hitters, nvmax = 19, method = method))
  list(rss = found$rss, cp = found$cp, adj_r2 = found$adjr2)
})

stepped <- function(name, formula, family, method, criterion) {
  frame <- data_set(name)
  fitter <- function(f) do.call(if (family == "gaussian") "lm" else "glm",
                                c(list(f, data = frame), if (family != "gaussian") list(family = family)))
  full <- fitter(as.formula(formula))
  start <- if (method == "backward") full else fitter(update(formula(full), . ~ 1))
  model <- step(start, scope = formula(full), trace = 0, k = if (criterion == "aic") 2 else log(nrow(frame)),
                direction = if (method == "mixed") "both" else method)
  list(data = name, formula = formula, family = family, method = method, criterion = criterion,
       terms = I(attr(terms(model), "term.labels")), deviance = deviance(model))
}
problems <- list(
  c("hitters", "log(Salary) ~ .", "gaussian"),
  c("credit", "Balance ~ (Income + Limit + Student + Ethnicity + Age)^2", "gaussian"),
  c("mtcars", "mpg ~ factor(cyl) * wt + factor(gear) + poly(hp, 2) + qsec + am", "gaussian"),
  c("birthwt", "low ~ age + lwt + factor(race) + smoke * ht + ptl + ui + ftv", "binomial"),
  c("quine", "Days ~ (Eth + Sex + Age + Lrn)^2", "poisson"))
steps <- list()
for (p in problems) for (method in c("forward", "backward", "mixed")) for (criterion in c("aic", "bic"))
  steps[[length(steps) + 1]] <- stepped(p[1], p[2], p[3], method, criterion)
steps[[length(steps) + 1]] <- stepped("ames", "log(Sale_Price) ~ .", "gaussian", "mixed", "bic")

x <- model.matrix(Salary ~ ., hitters)[, -1]
y <- hitters$Salary
components <- sapply(c("pcr", "plsr"), simplify = FALSE, function(method) {
  model <- get(method)(y ~ x, scale = TRUE)
  list(rss = unname(colSums(residuals(model)[, 1, ]^2)), variance = unname(cumsum(explvar(model)) / 100),
       loadings = unname(abs(loadings(model)[, 1:3])))
})
penalties <- c(100, 20, 3)
credit <- data_set("credit")
inflation <- function(model) {
  correlation <- cov2cor(vcov(model)[-1, -1])
  owner <- attr(model.matrix(model), "assign")[-1]
  sapply(unique(owner), function(term) det(as.matrix(correlation[owner == term, owner == term])) *
           det(correlation[owner != term, owner != term]) / det(correlation))
}
weighted <- lm(mpg ~ wt + hp, data_set("mtcars"), weights = carb)
logistic <- glm(low ~ lwt + smoke, binomial, data_set("birthwt"), control = list(epsilon = 1e-13))
influence_of <- function(model) lapply(list(leverage = hatvalues, standardised = rstandard, studentised = rstudent,
                                            cooks_distance = cooks.distance), function(f) unname(f(model))[1:5])

write_json(list(
  leaps = paths, step = steps, components = components,
  stagewise = unname(coef(lars(x, y, type = "forward.stagewise"))),
  lasso = list(penalties = penalties, coefficients = unname(t(as.matrix(coef(glmnet(x, y, lambda = penalties, thresh = 1e-16)))))),
  gvif = inflation(lm(Balance ~ ., credit)),
  influence = list(weighted = influence_of(weighted), logistic = influence_of(logistic)),
  quasipoisson = unname(coef(summary(glm(Days ~ Eth + Age, quasipoisson, data_set("quine"), control = list(epsilon = 1e-13))))[, 2])
), arguments[2], digits = I(11), auto_unbox = TRUE)
