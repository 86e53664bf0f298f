"""The words by which audits name a bucket."""

import polars as pl

from hermes_assets.steps.bucket_profiles import PROFILES
from io_managers.records import Node
from io_managers.store import Store


def bucket_keywords(store: Store, codebook: str | None) -> pl.DataFrame:
    """The published profiles, or none if they are of another codebook."""
    profiles = store.published(Node("bucket_profiles"))
    if profiles and profiles.notes.codebook == codebook:
        return store.read(profiles.tables["profiles"][0], ["level", "c1", "c2", "keywords"])
    return PROFILES.frame()
