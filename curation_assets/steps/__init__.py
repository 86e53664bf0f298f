"""A file for each asset."""
