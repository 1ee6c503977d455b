# Writes dependence.json. Needs MASS, car, sandwich, survey, MuMIn and jsonlite.
suppressMessages({library(MASS); library(car); library(sandwich); library(survey); library(MuMIn); library(jsonlite)})
tight <- glm.control(epsilon = 1e-12, maxit = 100)
errors <- function(v) unname(sqrt(diag(v)))
births <- transform(birthwt, w = 1 + seq_along(low) %% 7, site = seq_along(low) %% 12)
logistic <- glm(low ~ lwt + smoke + factor(race), binomial, births, control = tight)
counts <- glm(Days ~ Eth + Age + Lrn, poisson, quine, control = tight)
quasi <- update(counts, family = quasipoisson)
linear <- lm(bwt ~ lwt + smoke, births)
sampled <- svyglm(low ~ lwt + smoke, svydesign(~1, weights = ~w, data = births), family = quasibinomial, control = tight)
write_json(list(
  rstudent = unname(rstudent(logistic))[1:8], cooks = unname(cooks.distance(logistic))[1:8],
  quasi_rstudent = unname(rstudent(quasi))[1:8], gvif = unname(vif(logistic)[, "GVIF"]),
  quasi_p = unname(coef(summary(quasi))[, 4]), qaic = QAIC(counts, chat = summary(quasi)$dispersion),
  jackknife = errors(vcovCL(linear, ~site, type = "HC3", cadjust = FALSE)),
  survey = errors(vcov(sampled)), survey_p = unname(coef(summary(sampled))[, 4])
), "dependence.json", digits = 10, auto_unbox = TRUE)
