"""The plots of a least-squares fit."""
