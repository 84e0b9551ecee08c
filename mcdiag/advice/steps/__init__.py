"""What to do next: a file for each kind of step, and their order."""
