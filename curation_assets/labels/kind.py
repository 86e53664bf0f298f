"""The kind of a text, by rules over the shapes of its lines. Nothing here is trained.

At most 2,400 characters of a text are read, so a long one costs no more than a short one.
"""

from collections.abc import Sequence

import polars as pl

from curation_assets.labels.lines import MATHS, SHAPES, any_of, shape

WINDOWS = 4
WINDOW_CHARACTERS = 600
BYTES_PER_FORMULA = 300  # At most, in maths.
BYTES_PER_OPERATOR = 80  # At most, in code that has lost its line breaks.

SOURCE_OPENING = any_of(
    r"^(?:/\*|//|[ru]?\"\"\"|r?'{3}|\(\*[ *]|\{-|=head1|=pod|(?i:<!doctype html|<html))",
    r"^(?:#+\r?\n|# -\*-|#[^\n]*\n#[ \r\n]|(?:#(?: [^\n]*)?\n\s*){3})",
    r"^#[^\n]*\n\s*r?\"\"\"|^# [a-z0-9_]+: ",
    r"^(?:(?:--|;+|[%!\"] )[^\n]*\n\s*){2}",
)
"""A comment or a docstring, but not a heading in Markdown."""

BARE_SOURCE = r"^(?:#! ?/|<\?php|(?s:\"\"\".*\"\"\"$|/\*.*\*/$)|(?:(?://|# |#\r?\n).*\s*){3,}$)"
"""A script, or a file that is one comment, which need no line of code."""

ARTICLE_OPENING = r"^[^A-Za-z_$@#('\"]|^[a-z][A-Za-z_-]*:(?: |$)"
"""Tags, templates and front matter, which look like code but also open articles."""

DUMP_OPENING = any_of(
    r"^[\[{][\s\[{]*(?:\"[^\"\n]*\"\s*:|(?:(?:-?[0-9.]+|\"[^\"\n]*\"),\s*){2})", r"^<\?xml"
)
NOTATION = any_of(
    r"[0-9 (\n][a-z] ?[+=] ?[0-9]*[a-z(][ ).,\n]|[ 0-9\n][a-z] = -?[0-9]|[a-z)]\^[-({0-9a-z]",
    r"[∀-∑√∞∩-∮≠≡⊂-⊇]|[ (0-9][abnrxyz)][²³]|\\[(\[]",
)
"""Weaker signs of maths, of which a text needs several."""

OPERATOR = (
    r"\) ?\{|[^ ]\([^()]*\);|\)\);|\};|\}\)|[a-z)] ?[=!]== ?[^=]|&&|=>|=function|;\}|self\.[a-z_]"
)
NOT_WORDS = (
    r"[\x01-\x08\x0e-\x1f!-@\[-`{-\x9f\xa1-\xbf\x{2010}-\x{2bff}\x{fffd}\x{1f000}-\x{1faff}]"
)


def kinds(texts: Sequence[str]) -> pl.Series:
    """`prose`, `code`, `maths` or `other` for each text."""
    return measure(texts).select(kind=_decide()).to_series()


def _sample(text: str) -> str:
    """The opening, the end, and windows evenly between them."""
    if len(text) > WINDOWS * WINDOW_CHARACTERS:
        step = (len(text) - WINDOW_CHARACTERS) // (WINDOWS - 1)
        text = "\n".join(text[n * step : n * step + WINDOW_CHARACTERS] for n in range(WINDOWS))
    return text.replace("\0", "").strip("\ufeff \t\r\n")


def measure(texts: Sequence[str]) -> pl.DataFrame:
    """A row of signals for each text. Those named for a shape are the bytes of such lines."""
    frame = pl.LazyFrame({"sample": map(_sample, texts)}, {"sample": pl.String}).with_row_index()
    sample, line, shaped = pl.col("sample"), pl.col("line"), pl.col("shape")
    by_line = (
        frame.select("index", line=sample.str.split("\n"))
        .explode("line")
        .with_columns(line.str.strip_chars())
        .filter(line != "")
        .with_columns(size=line.str.len_bytes(), shape=shape(line))
        .with_columns(could_open=(shaped == "code") & ~line.str.contains(ARTICLE_OPENING))
        .group_by("index")
        .agg(
            lines=pl.len(),
            code_lines=(shaped == "code").sum(),
            opens_with_code=pl.col("could_open").filter(shaped != "comment").first(),
            **{name: (pl.col("size") * (shaped == name)).sum() for name in SHAPES},
        )
    )
    whole = frame.select(
        "index",
        size=sample.str.len_bytes(),
        opens_as_source=sample.str.contains(SOURCE_OPENING),
        is_bare_source=sample.str.contains(BARE_SOURCE),
        opens_as_dump=sample.str.contains(DUMP_OPENING),
        is_unbroken=sample.str.contains(r"^[!-~]+$"),
        formulas=sample.str.count_matches(MATHS) + sample.str.count_matches(NOTATION) / 2,
        operators=sample.str.count_matches(OPERATOR),
        words=sample.str.replace_all(rf"(?:{NOT_WORDS}[ \t\r\n]*)+", "").str.len_bytes(),
    )
    joined = whole.join(by_line, "index", "left", maintain_order="left")
    return joined.fill_null(strategy="zero").collect()


def _decide() -> pl.Expr:
    col = pl.col
    size, code, sentence, lines = col("size"), col("code"), col("sentence"), col("lines")
    code_lines, operators, formulas = col("code_lines"), col("operators"), col("formulas")
    not_code = 1.5 * (sentence + col("formula")) + col("record") + col("rest") / 3
    is_minified = (operators >= 4) & (operators * BYTES_PER_OPERATOR > size) & (size > 100 * lines)
    rules = [
        (col("opens_as_dump"), "other"),
        # A source file may be nearly all licence and docstrings.
        (col("is_bare_source") | (col("opens_as_source") & (code_lines > 0)), "code"),
        (col("opens_with_code") & (code_lines >= 3) & (code > col("formula")), "code"),
        ((code > not_code) & ((code_lines >= 2) | col("opens_with_code")), "code"),
        ((formulas >= 1) & (formulas * BYTES_PER_FORMULA > size), "maths"),
        ((col("record") * 2 > size) & (lines > 1), "other"),
        (is_minified, "code"),
        ((col("words") * 2 <= size) | (col("is_unbroken") & (size > 20)), "other"),
    ]
    return pl.coalesce(*(pl.when(fits).then(pl.lit(kind)) for fits, kind in rules), pl.lit("prose"))
