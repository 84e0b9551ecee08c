"""From a table of any kind, or chunks of one, to the rows and columns that a formula can use."""
