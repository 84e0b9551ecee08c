"""From an expression to its value on each row."""
