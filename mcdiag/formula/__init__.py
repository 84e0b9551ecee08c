"""From a formula's text to its terms and expressions, and what those mean. It sees a table's names, not the table."""
