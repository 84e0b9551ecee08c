# R's side of the benchmarks. Reading the table is not timed.
library(jsonlite)
request <- fromJSON(commandArgs(TRUE)[1])
attached <- c(lm_vif = "car", pcr_cv = "pls", spca = "elasticnet")[request$job]
if (!is.na(attached)) suppressMessages(library(attached, character.only = TRUE))
values <- readBin(request$path, "double", file.size(request$path) / 8)
data <- setNames(as.data.frame(matrix(values, ncol = length(request$names))), request$names)
rm(values)

jobs <- list(
  feols = function() {
    fit <- fixest::feols(as.formula(request$formula), data, vcov = "iid", nthreads = request$threads, notes = FALSE)
    c(coef(fit), diag(solve(cov2cor(solve(vcov(fit))))))
  },
  fepois = function() {
    fit <- fixest::fepois(as.formula(request$formula), data, vcov = "iid", nthreads = request$threads, notes = FALSE,
                          ssc = fixest::ssc(FALSE))
    c(coef(fit), fixest::se(fit))
  },
  cv_glmnet = function() {
    set.seed(0)
    fit <- glmnet::cv.glmnet(as.matrix(data[names(data) != "y"]), data$y, family = "binomial", alpha = 0)
    c(fit$lambda.min, min(fit$cvm), as.numeric(coef(fit, s = "lambda.min")))
  },
  cv_lasso = function() {
    x <- as.matrix(data[names(data) != "y"], rownames.force = FALSE)
    fit <- glmnet::cv.glmnet(x, data$y, alpha = request$alpha, foldid = (seq_len(nrow(data)) - 1) %% 10 + 1)
    c(sqrt(min(fit$cvm)), as.numeric(coef(fit, s = "lambda.min"))[-1])
  },
  cv_logistic_lasso = function() {
    x <- as.matrix(data[names(data) != "y"], rownames.force = FALSE)
    fit <- glmnet::cv.glmnet(x, data$y, family = "binomial", foldid = (seq_len(nrow(data)) - 1) %% 10 + 1)
    c(min(fit$cvm), as.numeric(coef(fit, s = "lambda.min"))[-1])
  },
  boot_lm = function() {
    x <- cbind(1, as.matrix(data[names(data) != "y"], rownames.force = FALSE))
    set.seed(0)
    apply(boot::boot(data$y, function(y, i) .lm.fit(x[i, ], y[i])$coefficients, request$draws)$t, 2, sd)
  },
  boot_logit = function() {
    x <- cbind(1, as.matrix(data[names(data) != "y"], rownames.force = FALSE))
    set.seed(0)
    refit <- function(y, i) glm.fit(x[i, ], y[i], family = binomial())$coefficients
    apply(boot::boot(data$y, refit, request$draws)$t, 2, sd)
  },
  boot_lasso = function() {
    x <- as.matrix(data[names(data) != "y"], rownames.force = FALSE)
    set.seed(0)
    refit <- function(y, i) {
      folds <- sample(rep_len(1:10, length(unique(i))))[match(i, unique(i))]
      as.numeric(coef(glmnet::cv.glmnet(x[i, ], y[i], foldid = folds), s = "lambda.min"))
    }
    apply(boot::boot(data$y, refit, request$draws)$t, 2, sd)
  },
  step_logit = function() coef(step(glm(y ~ ., binomial, data), k = log(nrow(data)), trace = 0)),
  cr2 = function() sqrt(diag(sandwich::vcovCL(lm(as.formula(request$formula), data), data$g, type = "HC2"))),
  leaps = function() summary(leaps::regsubsets(y ~ ., data, nvmax = request$nvmax, really.big = TRUE))$rss,
  lm_vif = function() vif(lm(y ~ ., data)),
  ridge_gcv = function() {
    fit <- MASS::lm.ridge(y ~ ., data, lambda = request$lambda)
    coef(fit)[which.min(fit$GCV), ]
  },
  pcr_cv = function() {
    folds <- split(seq_len(nrow(data)), (seq_len(nrow(data)) - 1) %% 10)
    sqrt(pcr(y ~ ., data = data, scale = TRUE, validation = "CV", segments = folds)$validation$PRESS[1, ] / nrow(data))
  },
  spca = function() abs(spca(cor(data), K = 5, para = rep(request$para, 5), type = "Gram", sparse = request$mode)$loadings)
)
seconds <- c()
while (length(seconds) < 3 && sum(seconds) < 10) seconds <- c(seconds, system.time(answer <- jobs[[request$job]]())[[3]])
cat(toJSON(list(seconds = median(seconds), answer = unname(answer)), digits = NA, auto_unbox = TRUE))
