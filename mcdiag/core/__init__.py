"""Arrays in, arrays out: the arithmetic of every statistic, with no pandas."""
