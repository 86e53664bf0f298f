"""What is printed of a mixture: after a run, or as a preview."""

from collections.abc import Mapping

import polars as pl

from corpusmill.audit.keywords import bucket_keywords
from corpusmill.cli.terminal import print_table, say
from corpusmill.engine.previews import previews
from corpusmill.engine.published import Published
from io_managers.errors import MillError
from resources.models.frozen import model_id
from resources.steps.context import Context

FACETS = ("part", "drop", "language", "kind")
MOST_ROWS = 6


def print_previews(context: Context) -> None:
    """Raises after the last one if a mixture would fail."""
    errors: list[str] = []
    for preview in previews(context):
        say()
        if preview.obstacle:
            say(f"Mixture {preview.mixture} cannot be previewed yet: it {preview.obstacle}.")
            continue
        if not preview.exact:
            say("This preview is of the corpus as it stands, before the work above.", "yellow")
        if preview.error:
            failure = f"Mixture {preview.mixture} would fail. {preview.error}"
            (errors.append if preview.exact else say)(failure)
            continue
        counts = preview.counts
        say(
            f"Mixture {preview.mixture} would draw {counts['drawn_tokens']:,} tokens for a budget "
            f"of {counts['budget']:,}",
            "bold",
        )
        print_makeup(context, counts, preview.tables, every_row=True)
    if errors:
        raise MillError("\n".join(errors))


def print_makeup(
    context: Context, counts: Mapping[str, int], tables: Mapping[str, pl.DataFrame], every_row: bool
) -> None:
    makeup = tables["makeup"]
    whole = makeup.filter(facet="kind").sum().row(0, named=True)
    apart = ["validation"] * bool(whole["validation_tokens"])
    rows = []
    for facet in FACETS:
        own = makeup.filter(facet=facet).with_columns(pl.col("value").fill_null("unknown"))
        shown = min(len(own.filter(pl.col("tokens") > 0)), len(own) if every_row else MOST_ROWS)
        if facet != "part" and len(rest := own[shown:]) > 1:
            others = {"facet": pl.lit(facet), "value": pl.lit(f"{len(rest)} others")}
            own = own[:shown].vstack(rest.sum().with_columns(**others))
        for place, row in enumerate(own.iter_rows(named=True)):
            shares = (f"{row[name] / whole[name]:>9.1%}" for name in ("tokens", "corpus_tokens"))
            validation = [row["validation_tokens"]] * len(apart)
            rows.append(["" if place else facet, row["value"], row["tokens"], *shares, *validation])
    print_table(["by", "", "tokens", "    share", "of corpus", *apart], rows)
    if "phrases" in tables:
        _print_phrases(context, tables["phrases"])
    if documents := counts.get("steered_by_codes"):
        say(f"  Nearness was measured from the {documents:,} documents' codes: see closeness.")


def _print_phrases(context: Context, phrases: pl.DataFrame) -> None:
    codebook = Published(context.store).codebook
    profiles = bucket_keywords(context.store, model_id(codebook) if codebook else None).filter(
        level="L1"
    )
    keywords = dict(profiles["c1", "keywords"].iter_rows())
    for row in phrases.iter_rows(named=True):
        name = f"Topic {row['phrase']!r} x {row['factor']:g}"
        name += f" in part {row['part']}" if row["part"] else ""
        if not row["documents"]:
            say(f"  {name} matched no document.", "yellow")
            continue
        say(
            f"  {name} matched {row['documents']:,} documents. Their share went from "
            f"{row['share_before']:.1%} to {row['share_after']:.1%}. Most lie in:"
        )
        for c1 in row["buckets"]:
            say(f"    bucket {c1}: {', '.join(keywords.get(c1, [])[:5])}")
