# corpusmill writes this file once. Edit it to move Dagster's storage to a database server.
telemetry:
  enabled: false
nux:
  enabled: false
# Steps take turns on the store and each uses every core, so more runs would only wait.
concurrency:
  runs:
    max_concurrent_runs: 2
code_servers:
  local_startup_timeout: 300
