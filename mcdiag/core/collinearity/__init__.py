"""Measures of collinearity, the equations behind it, and what changes it."""
