"""Repeating a study under a known truth."""
