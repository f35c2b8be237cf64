"""Drawing programs, choosing among them, and running them on one target."""
