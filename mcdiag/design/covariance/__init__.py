"""The covariance that a fit asks for, and the one that is safe."""
