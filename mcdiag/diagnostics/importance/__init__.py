"""Which driver matters."""
