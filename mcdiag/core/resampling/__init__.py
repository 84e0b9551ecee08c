"""Folds and bootstrap draws, as arrays."""
