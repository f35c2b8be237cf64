"""The user's own code: functions that stand in for a framework's, and what runs before them."""
