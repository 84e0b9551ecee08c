"""The family of a generalised linear model, and its maxima."""
