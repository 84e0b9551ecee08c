# Writes effects.json: what fixest and car give with fixed effects on the bundled data sets.
# From the project's root:  Rscript tests/reference/effects.R
suppressMessages({ library(fixest); library(car); library(jsonlite) })
credit <- read.csv("datasets/credit.csv", row.names = 1, na.strings = "")
slopes <- "Balance ~ Income + Limit + Rating + Student"

answer <- function(effects, cluster = NULL, weights = NULL) {
  fit <- feols(
    as.formula(paste(slopes, "|", effects)), credit, fixef.rm = "singleton", fixef.tol = 1e-10, notes = FALSE,
    vcov = if (is.null(cluster)) "iid" else reformulate(cluster), weights = if (!is.null(weights)) reformulate(weights)
  )
  list(
    formula = paste(slopes, "|", effects), cluster = cluster, weights = weights, nobs = nobs(fit),
    params = as.list(coef(fit)), bse = as.list(se(fit)), pvalues = as.list(pvalue(fit)),
    rsquared = unname(r2(fit, "r2")), rsquared_within = unname(r2(fit, "wr2"))
  )
}

fits <- list(
  answer("Age"), answer("Age + Education"), answer("Age + Education + Cards"), answer("Education^Cards"),
  answer("Age + Education", "Age"), answer("Age", "Education"), answer("Age + Education", "Cards", "Age")
)
dummies <- lm(update(as.formula(slopes), . ~ . + Ethnicity + Married), credit)
total_vif <- as.list(vif(dummies)[1:4, "GVIF"])
write_json(list(fits = fits, total_vif = total_vif), "tests/reference/effects.json",
           digits = I(12), auto_unbox = TRUE, null = "null", pretty = TRUE)
