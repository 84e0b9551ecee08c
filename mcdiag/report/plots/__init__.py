"""Pictures. They are handed tables, and compute no statistic."""
