"""Solvers whose answers have exact zeros: the lasso, the elastic net and sparse components."""
