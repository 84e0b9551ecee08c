# Writes glm_steps.json: the moves of R's step() in GLMs with a dispersion, on the bundled data. Run from this folder.
read <- function(name) na.omit(read.csv(file.path("..", "..", "datasets", paste0(name, ".csv")), na.strings = ""))
families <- list(
  gamma = Gamma(), log_gamma = Gamma("log"), log_inverse_gaussian = inverse.gaussian("log"),
  gaussian = gaussian(), log_gaussian = gaussian("log")
)
models <- list(
  list(table = "mtcars", formula = "mpg ~ factor(cyl) + disp + hp + drat + wt + qsec + vs + am + gear + carb"),
  list(table = "mtcars", formula = "hp ~ mpg + cyl + disp + drat + wt + qsec + vs + am", weights = "carb"),
  list(table = "mtcars", formula = "carb ~ mpg + cyl + disp + hp + drat + wt + qsec + vs + am + gear"),
  list(table = "hald", formula = "y ~ x1 + x2 + x3 + x4"),
  list(table = "bodyfat", formula = "bodyfat ~ triceps + thigh + midarm"),
  list(table = "prestige", formula = "income ~ education + women + prestige + census + type")
)

moves <- function(model, family, criterion, direction) {
  data <- read(model$table)
  data$w <- if (is.null(model$weights)) 1 else data[[model$weights]]
  full <- as.formula(model$formula, environment())
  first <- if (direction == "stepwise") update(full, . ~ 1) else full
  fit <- glm(first, families[[family]], data, weights = w, control = glm.control(1e-12, 200))
  k <- if (criterion == "aic") 2 else log(nrow(data))
  chosen <- step(fit, full, direction = if (direction == "stepwise") "both" else direction, trace = 0, k = k)
  c(model, list(
    family = family, criterion = criterion, direction = direction, moves = I(chosen$anova$Step[-1]),
    values = I(chosen$anova$AIC), kept = I(attr(terms(chosen), "term.labels")), last = extractAIC(chosen, k = k)[2]
  ))
}

found <- list()
for (model in models) for (family in names(families)) {
  for (how in list(c("aic", "backward"), c("aic", "stepwise"), c("bic", "both"))) {
    found[[length(found) + 1]] <- moves(model, family, how[1], how[2])
  }
}
jsonlite::write_json(found, "glm_steps.json", digits = 6, auto_unbox = TRUE)
