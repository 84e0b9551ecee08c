"""What a formula may call."""
