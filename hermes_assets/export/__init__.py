"""The files of an export: rows, token files, and the provenance and data card beside them."""
