"""Steering by meaning: how near each document lies to a phrase, or to a file of examples."""
