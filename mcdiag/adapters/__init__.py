"""Other libraries' fits as predictors to diagnose: one file for each family, and a registry of exact types."""
