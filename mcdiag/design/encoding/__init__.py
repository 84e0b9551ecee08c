"""From the values of variables to design columns, for the fitted rows and for new ones."""
