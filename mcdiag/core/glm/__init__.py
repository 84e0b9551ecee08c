"""A GLM's likelihood, and its maximum."""
