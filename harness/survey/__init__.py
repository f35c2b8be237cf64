"""Measure the shipped known issues, and write the pages that list them."""
