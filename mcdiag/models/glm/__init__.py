"""Generalised linear models: the fit, its ridge and principal-component forms, and selection by likelihood."""
