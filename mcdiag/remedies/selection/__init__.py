"""Choosing terms: by a screen, stepwise, or among all subsets."""
