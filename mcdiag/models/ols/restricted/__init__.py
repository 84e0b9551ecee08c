"""Least squares under linear restrictions."""
