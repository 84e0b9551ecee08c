"""The estimators, each with its results."""
