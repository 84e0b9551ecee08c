"""The biased estimators of a linear model, and their paths."""
