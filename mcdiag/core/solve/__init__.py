"""From moments to coefficients: least squares, ridge, components and restrictions."""
