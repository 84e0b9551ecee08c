"""Every default interval and test, simulated under a known truth."""
