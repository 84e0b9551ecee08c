"""The ways to estimate coefficients, one to a file. Each is a request that holds no rows."""
