"""`check`: a user's function, called on what their maker makes, against their reference or its own eager result."""
