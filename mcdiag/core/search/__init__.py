"""Searches among the terms of a model."""
