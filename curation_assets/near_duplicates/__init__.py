"""Finds documents whose word 5-grams are mostly the same."""
