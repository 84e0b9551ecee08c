"""Where a design's numbers come from: a table, chunks, a correlation matrix or a covariance."""
