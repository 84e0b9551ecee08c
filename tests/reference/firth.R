# Writes firth.json: brglm2's fits with Jeffreys' penalty, on the bundled data. Run from this folder.
library(brglm2)
cars <- read.csv(file.path("..", "..", "datasets", "mtcars.csv"))
models <- list(
  list(family = "binomial", link = "logit", formula = "am ~ factor(gear) + hp"),
  list(family = "binomial", link = "probit", formula = "am ~ factor(gear) + hp"),
  list(family = "binomial", link = "cloglog", formula = "am ~ factor(gear) + hp"),
  list(family = "binomial", link = "logit", formula = "am ~ wt + qsec + 0"),
  list(family = "binomial", link = "logit", formula = "vs ~ factor(cyl) + wt + offset(drat / 2)"),
  list(family = "binomial", link = "logit", formula = "cbind(gear - 3, 5 - gear) ~ wt + am"),
  list(family = "binomial", link = "probit", formula = "cbind(carb * vs, gear) ~ factor(cyl) + wt"),
  list(family = "binomial", link = "logit", formula = "am ~ factor(gear) + hp", weights = "carb"),
  list(family = "poisson", link = "log", formula = "I(carb * vs) ~ factor(cyl) + wt + offset(log(gear))"),
  list(family = "poisson", link = "log", formula = "carb ~ wt + hp", weights = "gear")
)

answer <- function(model) {
  cars$w <- if (is.null(model$weights)) 1 else cars[[model$weights]]
  fit <- glm(
    as.formula(model$formula, environment()), get(model$family)(model$link), cars, weights = w,
    method = "brglmFit", type = "MPL_Jeffreys", epsilon = 1e-11, maxit = 5000, slowit = 0.5
  )
  stopifnot(fit$converged)
  c(model, list(params = unname(coef(fit)), bse = unname(sqrt(diag(vcov(fit)))), deviance = deviance(fit)))
}
jsonlite::write_json(lapply(models, answer), "firth.json", digits = 10, auto_unbox = TRUE)
