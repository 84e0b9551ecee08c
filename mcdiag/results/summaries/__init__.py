"""What each kind of fit prints."""
