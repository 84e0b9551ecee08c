# Writes rows.json: fixest's two-way clusters and lags, survey's errors and glmnet's elastic net.
# From the project's root:  Rscript tests/reference/rows.R
suppressMessages({ library(fixest); library(survey); library(glmnet); library(jsonlite) })
credit <- read.csv("datasets/credit.csv", row.names = 1, na.strings = "")

two_way <- function(formula, cluster) {
  fit <- suppressWarnings(feols(as.formula(formula), credit, vcov = reformulate(cluster), notes = FALSE))
  plain <- suppressWarnings(vcov(fit, vcov = reformulate(cluster), vcov_fix = FALSE))
  list(
    formula = formula, cluster = cluster, bse = unname(se(fit)), pvalues = unname(pvalue(fit)),
    is_indefinite = min(eigen(plain)$values) < 0
  )
}
two_ways <- list(
  two_way("Balance ~ Income + Limit", c("Age", "Education")),
  two_way("Balance ~ Income + Limit + Cards | Education + Ethnicity", c("Age", "Education")),
  two_way("Balance ~ Income + Limit + Rating + Age", c("Ethnicity", "Cards"))
)

weighted <- function(formula, family) {
  fit <- svyglm(as.formula(formula), svydesign(~1, weights = ~Rating, data = credit), family = family, epsilon = 1e-13)
  unname(coef(summary(fit))[, c(1, 2, 4)])
}
surveys <- list(
  gaussian = weighted("Balance ~ Income + Age", gaussian()),
  binomial = weighted("I(Balance > 500) ~ Income + Age", quasibinomial())
)

x <- as.matrix(credit[c("Income", "Limit", "Rating", "Age")])
net <- glmnet(x, credit$Balance, alpha = 0.3, lambda = 20, control = list(thresh = 1e-20, maxit = 1e7))
write_json(list(two_way = two_ways, survey = surveys, elastic_net = as.vector(coef(net))),
           "tests/reference/rows.json", digits = I(12), auto_unbox = TRUE)
