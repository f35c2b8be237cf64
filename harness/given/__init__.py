"""What users give a command: builds, cases and known issues, loaded and checked for typos."""
