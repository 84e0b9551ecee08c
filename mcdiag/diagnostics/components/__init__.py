"""Principal components of the predictors."""
