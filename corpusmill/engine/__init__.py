"""Settings, planning, building and upkeep, without Dagster or a terminal."""
