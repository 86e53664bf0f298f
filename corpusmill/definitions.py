"""Dagster's entry point. The store is $CORPUSMILL_STORE, or else ./store."""

import os

from corpusmill.mill import Mill
from corpusmill.orchestration.assembly import definitions

defs = definitions(Mill(os.environ.get("CORPUSMILL_STORE") or "store").store, alone=True)
