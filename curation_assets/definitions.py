"""This package's assets, for Dagster."""

from resources.definitions import dagster_asset
from resources.steps.asset import declared_in

assets = list(map(dagster_asset, declared_in(__package__)))
