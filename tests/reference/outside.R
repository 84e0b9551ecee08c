# Writes outside.json: car's generalised VIFs for other kinds of model, on the bundled data sets.
# From the project's root:  Rscript tests/reference/outside.R
# Needs car, MASS, nlme, nnet, lme4, survival, fixest and jsonlite.
suppressMessages({ library(car); library(MASS); library(survival); library(lme4); library(fixest); library(jsonlite) })
credit <- read.csv("datasets/credit.csv")
credit$band <- cut(credit$Balance, c(-1, 0, 500, 1000, Inf), ordered_result = TRUE)
credit$hundreds <- credit$Balance %/% 100
credit$married <- as.integer(credit$Married == "Yes")
right <- "Ethnicity + Income + Rating + Age"
model <- function(left, more = "") as.formula(paste(left, "~", right, more))
gvif <- function(fit) suppressWarnings(vif(fit))[, 1]

# car does not read these fits' terms, so its formula is applied to their covariance.
from_covariance <- function(v) {
  slopes <- grep("Ethnicity|Income|Rating|Age", colnames(v), value = TRUE)
  r <- cov2cor(v[slopes, slopes])
  sapply(c("Ethnicity", "Income", "Rating", "Age"), function(term) {
    inside <- grepl(term, slopes)
    det(r[inside, inside, drop = FALSE]) * det(r[!inside, !inside]) / det(r)
  })
}

# polr's numerical Hessian needs columns of moderate size.
scaled <- transform(credit, Income = c(scale(Income)), Rating = c(scale(Rating)), Age = c(scale(Age)))
answers <- list(
  mixed = gvif(lmer(model("Limit", "+ (1 | Cards)"), credit)),
  components = gvif(lmer(model("Limit", "+ (1 | Cards) + (1 | Cards:Student)"), credit)),
  gls = gvif(nlme::gls(model("Balance"), credit, nlme::corAR1(0.6, fixed = TRUE))),
  rlm = gvif(rlm(model("Balance"), credit)),
  negative_binomial = gvif(glm.nb(model("hundreds"), credit)),
  ordered_logit = gvif(polr(model("band"), scaled, Hess = TRUE)),
  ordered_probit = gvif(polr(model("band"), scaled, Hess = TRUE, method = "probit")),
  multinomial = from_covariance(vcov(nnet::multinom(model("factor(pmin(Cards, 4))"), scaled, trace = FALSE, reltol = 1e-14))),
  cox_strata = from_covariance(vcov(coxph(model("Surv(Education, married)", "+ strata(Gender)"), credit))),
  weibull = from_covariance(vcov(survreg(model("Surv(Education, married)"), credit))),
  within = from_covariance(vcov(feols(model("Balance", "| Cards"), credit, vcov = "iid"))),
  within_poisson = from_covariance(vcov(fepois(model("hundreds", "| Education"), credit, vcov = "iid"))),
  instrumented = from_covariance(vcov(feols(Balance ~ Ethnicity + Income + Age | Rating ~ Limit, credit, vcov = "iid")))
)
writeLines(toJSON(c(list(r = R.version.string), lapply(answers, as.list)), digits = I(10), auto_unbox = TRUE), "tests/reference/outside.json")
