"""Where work runs: this machine's cores, a Ray cluster, and DuckDB."""
