# Writes glm.json: answers from R's glm, glmnet and car on the bundled data. Run from this folder.
library(glmnet)
read <- function(name) read.csv(file.path("..", "..", "datasets", paste0(name, ".csv")))
tables <- list(mtcars = read("mtcars"), credit = read("credit"))
exact <- glm.control(epsilon = 1e-15, maxit = 200)
families <- list(
  binomial = binomial(), poisson = poisson(), probit = binomial("probit"), cloglog = binomial("cloglog"),
  gamma = Gamma(), log_gamma = Gamma("log")
)

answers <- function(table, formula, family, weights = NULL) {
  data <- tables[[table]]
  data$w <- if (is.null(weights)) 1 else data[[weights]]
  fit <- glm(as.formula(formula, environment()), families[[family]], data, weights = w, control = exact)
  unpolished <- fit
  fit <- update(fit, start = coef(fit)) # so that the last step's weights are those of the answer
  vif <- as.matrix(car::vif(fit))[, 1]
  found <- list(
    table = table, formula = formula, family = family, weights = weights, params = unname(coef(fit)),
    bse = unname(sqrt(diag(vcov(fit)))), deviance = deviance(fit), null_deviance = fit$null.deviance,
    vif = unname(vif), fitted = unname(fitted(fit)[1:5])
  )
  if (family %in% c("binomial", "poisson")) {
    y <- if (family == "binomial") cbind(1 - fit$y, fit$y) else fit$y
    path <- glmnet(
      model.matrix(fit)[, -1], y, family, weights = fit$prior.weights, offset = fit$offset, alpha = 0,
      lambda = c(1, 0.2, 0.05), control = list(thresh = 1e-20, maxit = 1e7)
    )
    found$ridge <- as.numeric(coef(path)[, 3])
    found$aic <- AIC(fit)
    found$kept <- I(attr(terms(step(unpolished, trace = 0)), "term.labels"))
  }
  found
}

jsonlite::write_json(
  list(
    answers("mtcars", "am ~ wt + hp + disp", "binomial"),
    answers("mtcars", "vs ~ mpg + disp + wt", "binomial", "gear"),
    answers("mtcars", "cbind(carb, cyl) ~ hp + disp + wt", "binomial"),
    answers("mtcars", "carb ~ factor(cyl) + hp + disp + offset(log(wt))", "poisson"),
    answers("mtcars", "vs ~ mpg + drat + wt", "probit"),
    answers("mtcars", "vs ~ wt + drat", "cloglog"),
    answers("mtcars", "mpg ~ wt + hp + disp", "gamma"),
    answers("mtcars", "mpg ~ wt + hp + disp", "log_gamma"),
    answers("credit", "factor(Student) ~ Limit + Rating + Age + Balance", "binomial"),
    answers("credit", "Cards ~ Limit + Rating + Income + Age", "poisson")
  ),
  "glm.json", digits = NA, auto_unbox = TRUE, null = "null"
)
