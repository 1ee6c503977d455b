# earth's fit to the rows marked `training_`, and its predictions for the others.
source("common.R")
need("earth")
rows <- given_frame()
training <- rows[rows$training_ == 1, names(rows) != "training_"]
likelihood <- if (arguments[1] == "True") list(family = binomial)
seconds <- system.time(fit <- earth(y_ ~ ., training, degree = 2, glm = likelihood))[["user.self"]]
predictions <- predict(fit, rows[rows$training_ == 0, ], type = "response")
answer(list(predictions = as.vector(predictions), terms = length(fit$selected.terms) - 1, seconds = seconds))
