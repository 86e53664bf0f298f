"""Fills in the page. Users' text reaches it through autoescape or as JSON, and never as markup."""

import base64
import hashlib
from collections import Counter
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import jinja2
import polars as pl

from corpusmill.report import charts
from corpusmill.report.bucket_map import bucket_map, themes
from corpusmill.report.refinement import draw_sample, refinement
from corpusmill.report.script_json import script_json
from hermes_assets.export.provenance import shown_settings
from hermes_assets.steps.pool_diagnostics import Diagnosis, codebook_still_fits
from hermes_assets.steps.sampling_manifest import budget_is_met, pools_are_large_enough
from io_managers.records import Version
from io_managers.store import Store
from resources.compute.pieces import Compute
from resources.models.hub import Model
from resources.steps.ledger import ledger, ledger_columns, masked
from resources.steps.set_aside import trained_on

DROPS_SHOWN = 200
REJECT_SHARDS, REJECT_REASONS = 16, 5


def render(
    compute: Compute,
    buckets: Version,
    diagnostics: Version,
    profiles: Version,
    manifests: Mapping[str, Version | None],
    funnel: pl.DataFrame,
    tokenizer: Model,
) -> str:
    store = compute.store
    steps = {version.node.asset: version for version in store.lineage([buckets])}
    sample = draw_sample(store, buckets)
    tiles = bucket_map(compute, profiles, sample)
    drops = ledger(store, store.ancestors([buckets], "codes"))
    drifts = store.table(diagnostics, "drift")
    refined = refinement(sample, tokenizer)
    mixtures = {
        name: manifest and _mixture(store, manifest) for name, manifest in manifests.items()
    }
    levels = store.table(buckets, "level_statistics")
    by_l1 = {name: mixture["by_l1"] for name, mixture in mixtures.items() if mixture}
    map_data = {
        "corpus": buckets.counts,
        "buckets": tiles.rows(),
        "themes": themes(store, steps["codebook"], tiles),
    }
    script = _read("map.js")
    return _template().render(
        steps=steps,
        drops=drops,
        drops_shown=DROPS_SHOWN,
        total=(total := sum(drops.values(), Counter[str]())),
        ledger_columns=ledger_columns(total),
        masked=masked(total),
        rejects=_reject_reasons(store, buckets),
        funnel=funnel.to_dicts(),
        refinement=refined,
        levels=levels.join(store.table(diagnostics, "competition"), on="level").to_dicts(),
        verdict=Diagnosis.of(diagnostics).verdict,
        fit=codebook_still_fits(store, diagnostics),
        mixtures=mixtures,
        charts=charts.draw(refined["lengths"], by_l1, tiles, levels, drifts.tail(DROPS_SHOWN)),
        map_data=script_json(map_data),
        style=_read("page.css"),
        script=script,
        script_hash=_hash(script),
    )


def _mixture(store: Store, manifest: Version) -> dict[str, Any]:
    """A pool that spans L1 buckets sets no target for any one of them."""
    pools, makeup = (store.table(manifest, table) for table in ("pools", "makeup"))
    targets = pools.group_by("c1").agg(pl.col("target_tokens").sum().round().cast(pl.Int64))
    by_l1 = (
        makeup.filter(facet="c1")
        .select(c1=pl.col("value").cast(pl.Int32), tokens="corpus_tokens", drawn_tokens="tokens")
        .sort("tokens", "c1", descending=True)
    )
    if not pools["c1"].null_count():
        by_l1 = by_l1.join(targets, "c1", "left", maintain_order="left").fill_null(0)
    findings = (check(store, manifest) for check in (budget_is_met, pools_are_large_enough))
    return {
        "settings": shown_settings(store, manifest),
        "counts": manifest.counts,
        "documents": trained_on(manifest),
        "pools": len(pools),
        "parts": makeup.filter(facet="part")["value", "tokens"].rows(),
        "warnings": [finding.message for finding in findings if not finding.passed],
        "by_l1": by_l1,
    }


def _reject_reasons(store: Store, buckets: Version) -> list[str]:
    reasons: Counter[str] = Counter()
    for shard in store.shards([buckets], "rejects")[:REJECT_SHARDS]:
        reasons.update(store.read(shard, ["reason"])["reason"])
    return [reason for reason, _ in reasons.most_common(REJECT_REASONS)]


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"n": _number, "short": _short, "percent": _percent}
    return environment.from_string(_read("page.html"))


def _number(value: int | None) -> str:
    return "" if value is None else f"{value:,}"


def _short(value: int) -> str:
    for unit, size in {"T": 1e12, "B": 1e9, "M": 1e6}.items():
        if value >= size:
            return f"{value / size:.1f}{unit}"
    return _number(value)


def _percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}" if abs(share) < 0.1 else f"{share:.0%}"


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _hash(script: str) -> str:
    """The page's content security policy runs the script with this hash, and no other."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
