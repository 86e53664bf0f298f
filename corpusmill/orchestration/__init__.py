"""The mill in Dagster: jobs, sensors, the schedule, and the store's own instance."""
