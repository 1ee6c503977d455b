# Writes likelihoods.json. Needs MASS, survival, statmod, logistf, sandwich and jsonlite.
suppressMessages({library(MASS); library(survival); library(statmod); library(logistf); library(sandwich); library(jsonlite)})
tight <- glm.control(epsilon = 1e-13, maxit = 200)
table_of <- function(m, v = vcov(m)) list(estimate = unname(coef(m)), std_error = unname(sqrt(diag(v))))
labels_of <- function(m) attr(terms(m), "term.labels")
out <- list()

quine$w <- 1 + seq_len(nrow(quine)) %% 3
nb <- glm.nb(Days ~ Eth + Sex + Age + Lrn, quine, control = tight)
out$negative_binomial <- c(table_of(nb), theta = nb$theta, aic = AIC(nb), bic = BIC(nb),
                           robust = list(unname(sqrt(diag(sandwich(nb))))))
nb <- glm.nb(Days ~ Eth + Age + offset(log(w)), quine, weights = w, control = tight)
out$negative_binomial_weighted <- c(table_of(nb), theta = nb$theta, aic = AIC(nb))
out$negative_binomial_step <- labels_of(stepAIC(glm.nb(Days ~ (Eth + Sex + Age + Lrn)^2, quine), trace = 0))

air <- na.omit(airquality)
amounts <- glm(Ozone ~ Wind + Temp, Gamma("log"), air, control = tight)
out$gamma <- c(table_of(amounts), aic = AIC(amounts), bic = BIC(amounts), deviance = deviance(amounts),
               p_value = list(unname(coef(summary(amounts))[, 4])))
out$gamma_weighted <- table_of(update(amounts, weights = Month))
out$gamma_step <- labels_of(step(glm(Ozone ~ ., Gamma("log"), air), trace = 0))
for (power in c(1.2, 1.5)) {
  m <- glm(Days ~ Eth + Age + offset(log(w)), tweedie(power, 0), quine, weights = w, control = tight)
  out[[paste0("tweedie_", power)]] <- c(table_of(m), deviance = deviance(m))
}

robust_of <- function(m) sapply(c("HC0", "HC1", "HC2", "HC3"), function(type) unname(sqrt(diag(vcovHC(m, type)))), simplify = FALSE)
out$robust <- list(binomial = robust_of(glm(low ~ age + smoke, binomial, birthwt, control = tight)),
                   poisson = robust_of(glm(Days ~ Eth + Age, poisson, quine, control = tight)), gamma = robust_of(amounts))

birthwt$heavy <- birthwt$bwt > 3000
exact <- logistf.control(maxit = 2000, xconv = 1e-9, gconv = 1e-9)
out$firth <- unname(coef(logistf(low ~ heavy + age + smoke, birthwt, pl = FALSE, control = exact)))

cox_of <- function(m) {
  zph <- cox.zph(m)$table
  c(table_of(m), aic = AIC(m), bic = BIC(m), loglik = m$loglik[2], concordance = concordance(m)$concordance,
    zph = list(unname(zph[, "chisq"])))
}
veteran$w <- 0.5 + seq_len(nrow(veteran)) %% 4 / 3
veteran$month <- ceiling(veteran$time / 30)
exactly <- coxph.control(eps = 1e-12, toler.chol = 1e-13)
out$cox <- cox_of(coxph(Surv(month, status) ~ karno + age + celltype, veteran, control = exactly))
stratified <- coxph(Surv(month, status) ~ karno + age + strata(celltype), veteran, control = exactly)
out$cox_strata <- cox_of(stratified)
new <- data.frame(karno = c(40, 80), age = 60, celltype = c("adeno", "large"))
out$cox_strata$survival <- summary(survfit(stratified, new), times = c(1, 2.5, 6), extend = TRUE)$surv
out$cox_sampled <- cox_of(coxph(Surv(month, status) ~ karno + age, veteran, weights = w, control = exactly))
out$cox_offset <- cox_of(coxph(Surv(month, status) ~ karno + offset(age / 50), veteran, control = exactly))
spells <- coxph(Surv(start, stop, event) ~ age + year + transplant + strata(surgery), heart, control = exactly)
out$cox_spells <- cox_of(spells)
out$cox_clustered <- table_of(update(spells, cluster = id))
out$cox_step <- labels_of(step(coxph(Surv(time, status) ~ trt + celltype + karno + diagtime + age + prior, veteran), trace = 0))
write_json(out, "likelihoods.json", digits = 10, auto_unbox = TRUE)
