# Writes answers.json: what R gives on the bundled data sets.
# From the project's root:  Rscript tests/reference/answers.R
# Needs car, MASS, pls, elasticnet, sandwich and jsonlite.
suppressMessages({ library(car); library(pls); library(elasticnet); library(jsonlite); library(splines) })
load_set <- function(name) {
  labelled <- name %in% c("mtcars", "prestige", "credit", "french_imports", "pitprops")
  read.csv(file.path("datasets", paste0(name, ".csv")), row.names = if (labelled) 1, na.strings = "")
}

formulas <- list(
  mtcars = c(
    "mpg ~ .", "log(mpg) ~ . - vs - am", "mpg ~ wt + I(wt^2) + hp", "mpg ~ (wt + hp + qsec)^2",
    "mpg ~ factor(cyl) * wt", "mpg ~ poly(disp, 3) + wt", "mpg ~ poly(hp, 2, raw = TRUE) + drat",
    "1/mpg ~ wt + log(hp) + sqrt(disp)", "mpg ~ scale(wt) * scale(hp)", "mpg ~ I(hp/wt) + I(-wt^2) + I(2^-drat)",
    "mpg ~ wt + ifelse(am == 1, hp, 0)", "mpg ~ relevel(factor(gear), ref = '4') + wt",
    "mpg ~ I(hp > 150 & wt < 4 | am == 1) + disp", "mpg ~ factor(am)/wt + qsec", "mpg ~ wt + I(3 * hp %% 7) + I(hp %/% 50)",
    "mpg ~ I(cyl %in% c(4, 6)) + I(!(vs == 1)) + wt", "mpg ~ log(hp, 2) + log10(disp) + exp(-wt) + abs(qsec - 18)",
    "mpg ~ factor(am, labels = c('auto', 'manual')) + pmax(wt - 3, 0)", "mpg ~ I((wt - mean(wt))/sd(wt)) + hp",
    "mpg ~ (wt + hp + drat)^3 - wt:hp:drat", "mpg ~ wt + hp + -1"),
  prestige = c(
    "prestige ~ education + log2(income) + type", "prestige ~ type * (education + women)",
    "sqrt(prestige) ~ . - census", "prestige ~ 0 + type + education", "prestige ~ type + income %in% type",
    "prestige ~ poly(education, 2) + log1p(women) + I(income^0.5)", "prestige ~ bs(income, df = 5) + education"),
  credit = c("Balance ~ .", "Balance ~ Student * Income + Ethnicity * Gender + Limit + Rating"),
  longley = c("Employed ~ .", "Employed ~ GNP.deflator + log(Armed.Forces) + I(GNP^2)"),
  delivery = c("delTime ~ n.prod * distance"),
  acetylene = c("conversion ~ (temp + ratio + time)^2 + I(temp^2) + I(ratio^2) + I(time^2)")
)
fits <- list()
for (name in names(formulas)) for (text in formulas[[name]]) {
  data <- load_set(name)
  fit <- lm(as.formula(text), data)
  inflation <- if (attr(terms(fit), "intercept")) suppressMessages(vif(fit))
  # mean() in a formula is recomputed by predict(), so there the training values are the right answer.
  predicted <- if (grepl("mean", text)) fitted(fit)[1:5] else predict(fit, data[1:5, ])
  fits[[length(fits) + 1]] <- list(
    data = name, formula = text, nobs = nobs(fit), params = unname(coef(fit)), bse = unname(sqrt(diag(vcov(fit)))),
    rmse = sigma(fit), predicted = unname(predicted), vif = unname(if (is.matrix(inflation)) inflation[, 1] else inflation))
}

models <- c(hald = "y ~ .", bodyfat = "bodyfat ~ .", longley = "Employed ~ .", mtcars = "mpg ~ .", fitness = "oxygen ~ .")
remedies <- lapply(names(models), function(name) {
  data <- load_set(name)
  formula <- as.formula(models[[name]])
  folds <- split(seq_len(nrow(data)), seq_len(nrow(data)) %% 4)
  components <- pcr(formula, data = data, scale = TRUE, validation = "CV", segments = folds)
  full <- lm(formula, data)
  empty <- lm(update(formula(full), . ~ 1), data)
  chosen <- function(start, ...) I(attr(terms(step(start, scope = formula(full), trace = 0, ...)), "term.labels"))
  list(
    data = name, formula = models[[name]],
    ridge = unname(coef(MASS::lm.ridge(formula, data, lambda = 0.7))),
    pcr_fitted = unname(fitted(components)[, 1, 2]), pcr_press = unname(components$validation$PRESS[1, ]),
    backward = chosen(full, direction = "backward"), both = chosen(full, direction = "both"),
    forward = chosen(empty, direction = "forward"), bic = chosen(full, direction = "backward", k = log(nrow(data))))
})

sparse_case <- function(name, correlations, para, mode) {
  fit <- spca(correlations, K = length(para), para = para, type = "Gram", sparse = mode)
  list(data = name, mode = mode, para = I(para), loadings = unname(fit$loadings), proportion = I(fit$pev))
}
props <- as.matrix(load_set("pitprops"))
cars <- cor(load_set("mtcars")[-1])
sparse <- list(
  sparse_case("pitprops", props, c(0.06, 0.16, 0.1, 0.5, 0.5, 0.5), "penalty"),
  sparse_case("pitprops", props, c(7, 4, 4, 1, 1, 1), "varnum"),
  sparse_case("mtcars", cars, c(0.5, 0.3, 0.2), "penalty"), sparse_case("mtcars", cars, c(5, 3, 2), "varnum"),
  sparse_case("mtcars", cars, c(8, 8), "varnum"))

cars <- load_set("mtcars")
weighted <- lm(mpg ~ wt + hp + factor(cyl), cars, weights = qsec)
others <- list(
  weighted_vif = unname(vif(weighted)[, 1]), weighted_anova = anova(weighted)[["Sum Sq"]],
  weighted_cooks = unname(cooks.distance(weighted)), weighted_hc3 = unname(sqrt(diag(sandwich::vcovHC(weighted)))))
exact <- glm.control(epsilon = 1e-14, maxit = 100)
for (link in c("logit", "probit"))
  others[[link]] <- unname(vif(glm(vs ~ wt + disp + drat, binomial(link), cars, control = exact)))
others$poisson <- unname(vif(glm(carb ~ wt + disp + drat, poisson, cars, control = exact)))

answers <- list(r = R.version.string, fits = fits, remedies = remedies, sparse = sparse, others = others)
writeLines(toJSON(answers, digits = I(12), auto_unbox = TRUE, null = "null"), "tests/reference/answers.json")
