"""What the predictors say about collinearity."""
