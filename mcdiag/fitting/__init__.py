"""What a fit is: a family and an estimator, solved on a design."""
