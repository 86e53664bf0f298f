"""Opens a store for a command, after applying the settings that came with it."""

from collections.abc import Sequence
from pathlib import Path

from corpusmill.engine import settings_file
from corpusmill.engine.locks import named_lock
from corpusmill.mill import Mill
from io_managers.errors import SettingsError
from io_managers.store import Store
from resources.drops.remote import is_url


def existing(root: Path) -> Mill:
    store = Store(root.expanduser().resolve())
    store.check()
    return Mill(store, settings_file.load(store))


def configured(
    root: Path,
    drops: str | None,
    config: Path | None,
    assignments: Sequence[str],
    save: bool = True,
    may_be_empty: bool = False,
) -> Mill:
    """Nothing is saved, and no store is made, unless the drops, models and files are all found."""
    store = Store(root.expanduser().resolve())
    store.check()
    if not (drops or config or assignments):
        settings_file.load(store)
    settings, _ = settings_file.update(store, drops, config, assignments)
    mill = Mill(store, settings)
    _check_drops(mill, may_be_empty, moved=any(a.startswith("drops=") for a in assignments))
    settings.compute.check_installed()
    _check_schedule(settings.automation.schedule)
    mill.optional_assets_in_use()
    if not save:
        return mill
    with named_lock(store, "settings"):
        settings, text = settings_file.update(store, drops, config, assignments)
        settings_file.save(store, text)
    return Mill(store, settings)


def _check_drops(mill: Mill, may_be_empty: bool, moved: bool) -> None:
    if not mill.settings.drops:
        if may_be_empty:
            return
        raise SettingsError(f"The store {mill.store.root} has no drops. Name them: run DROPS.")
    source = mill.settings.drops
    if Path(source).is_relative_to(mill.store.root):
        raise SettingsError("The drops cannot lie inside the store. Choose another --store.")
    if mill.store.nodes("published", "raw_documents") and not moved:
        return
    if mill.drops or (may_be_empty and (is_url(source) or Path(source).is_dir())):
        return
    if not mill.found:
        raise SettingsError(f"{source} does not exist.")
    unread = [file for drop in mill.found for file in drop.unread][:5]
    raise SettingsError(
        f"{source} has no file of a known format (JSON Lines, Parquet, Arrow, WET, WARC, "
        f"CSV, TSV, .txt, .md).{' Found: ' + ', '.join(unread) if unread else ''}"
    )


def _check_schedule(cron: str | None) -> None:
    if cron:
        import dagster as dg

        try:
            dg.ScheduleDefinition(cron_schedule=cron, job_name="any")
        except dg.DagsterInvalidDefinitionError as error:
            raise SettingsError(f"Setting automation.schedule = {cron!r} is not cron.") from error
