"""What is done with fits: choosing terms, changing variables, comparing, and finding rows to collect."""
