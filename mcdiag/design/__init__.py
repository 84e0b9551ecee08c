"""From terms and columns to numbers: levels, contrasts, new rows, and the types that diagnostics and fits share."""
