"""Sharing a fit out among its terms."""
