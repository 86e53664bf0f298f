"""Fills in the page. Users' text reaches it through autoescape or as JSON, and never as markup."""

import base64
import hashlib
from collections import Counter
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import jinja2
import polars as pl

from corpusmill.report.bucket_map import bucket_map, themes
from corpusmill.report.refinement import draw_sample, refinement
from corpusmill.report.script_json import script_json
from hermes_assets.checks import budget_is_met, codebook_still_fits, pools_are_large_enough
from hermes_assets.quantizer import drift
from hermes_assets.sampler.competition import RANKING_POOL
from io_managers.records import Version
from io_managers.store import Store
from resources.compute.pieces import Compute
from resources.models.hub import Model
from resources.steps.ledger import LEDGER, ledger

SCRIPTS = ("page.js", "map.js", "charts.js")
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
    charts = {
        "corpus": buckets.counts,
        "buckets": tiles.rows(),
        "themes": themes(store, steps["codebook"], tiles),
        "lengths": refined["lengths"],
        "levels": levels.to_dicts(),
        "ranking_pool": RANKING_POOL,
        "drift": drifts.tail(DROPS_SHOWN).to_dicts(),
        "drift_limits": {"bucket_shift": drift.MOST_SHIFT, "error_ratio": drift.MOST_ERROR_RATIO},
        "mixtures": {name: mixture["by_l1"] for name, mixture in mixtures.items() if mixture},
    }
    scripts = [
        _read("plotly", "package_data/plotly.min.js"),
        *(_read(__package__, name) for name in SCRIPTS),
    ]
    return _template().render(
        steps=steps,
        drops=drops,
        drops_shown=DROPS_SHOWN,
        ledger_columns=LEDGER,
        total=sum(drops.values(), Counter[str]()),
        rejects=_reject_reasons(store, buckets),
        funnel=funnel.to_dicts(),
        refinement=refined,
        levels=levels.join(store.table(diagnostics, "competition"), on="level").to_dicts(),
        verdict=diagnostics.notes["verdict"],
        fit=codebook_still_fits(store, diagnostics),
        mixtures=mixtures,
        charts=script_json(charts),
        style=_read(__package__, "page.css"),
        scripts={_hash(script): script for script in scripts},
    )


def _mixture(store: Store, manifest: Version) -> dict[str, Any]:
    tokens = pl.col("tokens", "target_tokens", "drawn_tokens").sum().round().cast(pl.Int64)
    pools = store.table(manifest, "pools")
    by_l1 = pools.group_by("c1").agg(tokens).sort("tokens", "c1", descending=True)
    findings = (check(store, manifest) for check in (budget_is_met, pools_are_large_enough))
    return {
        "settings": manifest.recipe,
        "counts": manifest.counts,
        "documents": manifest.rows("manifest"),
        "pools": len(pools),
        "warnings": [finding.message for finding in findings if not finding.passed],
        "by_l1": by_l1.to_dict(as_series=False),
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
    return environment.from_string(_read(__package__, "page.html"))


def _number(value: int | None) -> str:
    return "" if value is None else f"{value:,}"


def _short(value: int) -> str:
    for unit, size in {"T": 1e12, "B": 1e9, "M": 1e6}.items():
        if value >= size:
            return f"{value / size:.1f}{unit}"
    return _number(value)


def _percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}" if abs(share) < 0.1 else f"{share:.0%}"


def _read(package: str, name: str) -> str:
    return files(package).joinpath(name).read_text("utf-8")


def _hash(script: str) -> str:
    """The page's content security policy runs the scripts with these hashes, and no other."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
