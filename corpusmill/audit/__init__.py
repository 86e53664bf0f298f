"""`explain`, `diff` and `verify`. They gather plain values, which the command line prints."""
