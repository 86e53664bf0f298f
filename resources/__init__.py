"""What the assets work with. `definitions` has the Dagster resource."""
