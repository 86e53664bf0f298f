"""Finds drops, here or in object storage, and reads their files."""
