# Writes expressions.json: the value of each expression in R, on a small table with gaps.
# From the project's root:  Rscript tests/reference/expressions.R
suppressMessages({ library(jsonlite); library(splines) })

table <- data.frame(
  a = c(0.15, 0.25, 0.35, 2.675, -1.5, 2.5, 1234.567, -0.05, 7, 3.14159, 0.5, 10, 4.45, 8.125),
  b = c(5, 3, 8, 1, 9, 2, 7, 4, 6, 3, 8, 5, 10, 1),
  x = c(1.5, NA, 3, 4.25, NA, 6, 0.5, 8, 2, 9.5, NA, 7, 5, 3.5),
  z = c(2, 7, NA, 1, NA, 3, 9, NA, 4, 6, 5, 8, 1, 10),
  g = c("p", "q", NA, "r", "q", "p", "r", NA, "q", "p", "r", "q", "p", "r"))

typed <- c(
  "round(a)", "round(a, 1)", "round(a, digits = 2)", "round(a, -1)", "round(x, 1)", "round(b, -1)",
  "floor(a)", "ceiling(a)", "sign(a)", "abs(a)", "sqrt(x)", "exp(-x)", "expm1(b)", "log1p(x)", "sin(a)", "cos(a)", "tan(b)",
  "log(x)", "log(b, 2)", "log(b, base = 10)", "log(x = b, base = 3)", "log(b, z + 1)", "log2(b)", "log10(x)",
  "pmin(a, b)", "pmax(a, b, x)", "pmax(x, z, 4)", "pmin(x, z, na.rm = TRUE)", "pmax(x, z, a, na.rm = T)", "pmax(b > 4, x > 4)",
  "a - min(b)", "a - min(b, 0)", "a - max(a, b)", "a - max(b, c(20, 30))", "a - max(x, na.rm = TRUE)",
  "a - mean(b)", "a - mean(a, trim = 0.1)", "a - mean(a, 0.25)", "a - mean(a, trim = 0.5)", "a - mean(x, na.rm = TRUE)",
  "a - mean(b > 4)", "a - median(a)", "a - median(z, na.rm = TRUE)", "a / sd(b)", "a / sd(x, na.rm = TRUE)", "a / var(b)",
  "a - quantile(b, 0.3)", "a - quantile(x, probs = 0.9, na.rm = TRUE)",
  "ifelse(is.na(x), mean(x, na.rm = TRUE), x)", "ifelse(is.na(x), z, x)", "ifelse(b > 4, x, z)", "ifelse(x > 3, a, b)",
  "ifelse(b > 4, NA, a)", "ifelse(a > 0, log(a), 0)", "ifelse(test = b %% 2, yes = a, no = x)", "ifelse(b > 4, 'hi', g)",
  "ifelse(is.na(a), 0, x > 4)", "ifelse(x > 3, ifelse(z > 3, 1, 2), 3)", "ifelse(is.na(g), 'none', g)",
  "is.na(x)", "is.na(x + z)", "is.na(g)", "!is.na(x) & x > 3", "x > 3 | z > 3", "x > 3 & z > 3", "!(x > 3 & z > 3)",
  "(x > 3 | z > 5) & !(g == 'p' | b > 8)", "(x > 3) + (z > 3 | b > 4)", "g == 'q'", "g != 'q' | x > 5",
  "g %in% c('p', 'r')", "!(g %in% 'p')", "z %in% c(1, c(2, 3))", "z %in% c(1, NA)",
  "b %% 3", "-b %% 3", "a %/% 0.3", "2 * b %% 3", "(2 * b) %% 3", "b %% 7 %% 2", "b %/% 2 * z %% 3", "b^2 %% 3", "-b^2", "b^-1",
  "as.numeric(x > 3)", "cbind(a, x)",
  "factor(z)", "as.factor(g)", "factor(g, levels = c('r', 'q', 'p', 's'))", "factor(g, labels = c('P', 'Q', 'R'))",
  "factor(g, c('r', 'p', 'q'), c('one', 'two', 'three'))", "relevel(factor(z), ref = '4')", "relevel(factor(g), 'r')",
  "relevel(factor(b > 4), ref = 'TRUE')",
  "cut(b, c(0, 3, 7, 10))", "cut(x, c(1.5, 4.25, 8))", "cut(x, c(1.5, 4.25, 8), include.lowest = TRUE)",
  "cut(x, c(8, 1.5, 4.25), right = FALSE)", "cut(x, c(1.5, 4.25, 8), right = FALSE, include.lowest = TRUE)",
  "cut(a, c(-Inf, 0.12345, 0.12346, 2, 1000, Inf))", "cut(a, c(-2, 1, 2000), dig.lab = 4)", "cut(b, 3)", "cut(b, breaks = 4, labels = FALSE)",
  "cut(b, c(0, 5, 10), labels = c('low', 'high'))", "cut(b, quantile(b), include.lowest = TRUE)",
  "scale(a)", "scale(a, center = FALSE)", "scale(a, TRUE, FALSE)", "scale(a, center = 1, scale = 2)", "scale(a, scale = 2)", "scale(x)",
  "poly(b, 3)", "poly(b, degree = 2, raw = TRUE)", "bs(b, df = 5)", "bs(b, knots = c(3, 6), degree = 2)",
  "ns(b)", "ns(b, 3)", "ns(a, df = 4)", "ns(x, df = 2)", "ns(b, knots = c(6, 3))", "ns(b, knots = 5)",
  "ns(b, df = 3, Boundary.knots = c(2, 8))", "ns(b, df = 3, intercept = TRUE)")

answer <- function(text) {
  value <- suppressWarnings(eval(parse(text = text), table))
  if (is.factor(value) || is.character(value))
    return(list(typed = text, levels = I(levels(droplevels(as.factor(value)))), values = as.character(value)))
  list(typed = text, values = unname(matrix(as.numeric(value), nrow(table))))
}
answers <- list(r = R.version.string, table = as.list(table), expressions = lapply(typed, answer))
writeLines(toJSON(answers, digits = I(15), auto_unbox = TRUE, na = "null"), "tests/reference/expressions.json")
