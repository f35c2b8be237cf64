"""Edits that make a case smaller or plainer, and the loop that tries them. Nothing here runs a case."""
