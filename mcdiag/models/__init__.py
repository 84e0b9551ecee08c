"""OLS and GLMs as statsmodels' users know them."""
