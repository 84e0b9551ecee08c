# Writes clusters.json: clubSandwich's CR2 tests on the bundled data sets.
# From the project's root:  Rscript tests/reference/clusters.R
suppressMessages({ library(clubSandwich); library(jsonlite) })
credit <- read.csv("datasets/credit.csv", row.names = 1, na.strings = "")
slopes <- c("Income", "Limit", "Rating")

answer <- function(effects, cluster) {
  fit <- lm(reformulate(c(slopes, sprintf("factor(%s)", effects)), "Balance"), credit)
  covariance <- vcovCR(fit, credit[[cluster]], type = "CR2")
  each <- coef_test(fit, covariance, coefs = slopes)
  joint <- Wald_test(fit, constrain_zero(slopes), covariance, test = "HTZ")
  list(
    effects = I(effects), cluster = cluster, bse = each$SE, df = each$df_Satt, pvalues = each$p_Satt,
    joint = c(joint$Fstat, joint$df_denom, joint$p_val)
  )
}

fits <- list(
  answer(character(), "Education"), answer(character(), "Age"), answer(character(), "Cards"),
  answer("Education", "Education"), answer("Ethnicity", "Education"),
  answer(c("Education", "Ethnicity", "Student"), "Education")
)
write_json(fits, "tests/reference/clusters.json", digits = I(12), auto_unbox = TRUE)
