"""Finds, loads, runs and trains models: local ones, and those behind a server."""
