"""The designs of folds, test tables and bootstrap draws."""
