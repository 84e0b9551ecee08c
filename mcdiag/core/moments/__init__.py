"""From rows to their moments, with any fixed effects absorbed."""
