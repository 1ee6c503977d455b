# Type II tests from car. Run from this folder: Rscript explain.R
library(car)
library(MASS)
library(sandwich)
library(survival)

by_term <- function(table, statistic) {
  table <- table[rownames(table) != "Residuals", ]
  list(term = rownames(table), df = table$Df, statistic = table[[statistic]], p_value = table[[ncol(table)]])
}

three_way <- lm(log(Days + 1) ~ Eth * Sex * Age, quine)
empty_cell <- lm(log(Days + 1) ~ Age * Lrn + Sex, quine)
weighted <- lm(bwt ~ lwt * factor(race) + smoke, birthwt, weights = age)
logistic <- glm(low ~ lwt * smoke + factor(race), binomial, birthwt)
quasi <- glm(Days ~ Eth * Age + Sex, quasipoisson, quine, control = list(epsilon = 1e-12))
gamma <- glm(bwt ~ lwt * smoke + factor(race), Gamma("log"), birthwt, control = list(epsilon = 1e-12))
cox <- coxph(Surv(time, status) ~ karno * celltype + age, veteran)

values <- list(
  three_way = by_term(Anova(three_way), "F value"),
  empty_cell = by_term(Anova(empty_cell), "F value"),
  weighted = by_term(Anova(weighted), "F value"),
  robust = by_term(Anova(three_way, vcov. = vcovHC(three_way, "HC3")), "F"),
  logistic = by_term(Anova(logistic), "LR Chisq"),
  quasi = by_term(Anova(quasi, test.statistic = "F"), "F value"),
  gamma = by_term(Anova(gamma, test.statistic = "F"), "F value"),
  cox = by_term(Anova(cox), "LR Chisq")
)
jsonlite::write_json(values, "explain.json", digits = 10)
