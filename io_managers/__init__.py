"""The store. `definitions` has the IO manager that publishes to it and loads from it."""
