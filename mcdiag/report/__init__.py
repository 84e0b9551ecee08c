"""Summaries in every form, from tables of numbers. It computes no statistic."""
