"""Least squares, as statsmodels' models and results with mcdiag's methods."""
