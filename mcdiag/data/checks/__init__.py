"""Tables and columns that are not what they look like."""
