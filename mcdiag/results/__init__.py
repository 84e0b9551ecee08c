"""Fits as users see them: labelled, printed and drawn."""
