"""Finds personal data and secrets in texts, and puts reserved values in their place."""
