"""The charts below the map, as inline SVG whose labels are real text. Sizes are CSS pixels."""

import io
import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.style
import numpy as np
import polars as pl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from hermes_assets.quantizer.drift import MOST_ERROR_RATIO, MOST_SHIFT
from hermes_assets.sampler.competition import RANKING_POOL

INK, BLUE, GREEN, GREY, AMBER = "#1d2733", "#3d6f9e", "#86c5b3", "#b9c2cc", "#c98a1b"
HALF, WIDE, HEIGHT = 480, 1100, 250
LEFT, RIGHT, TOP, BOTTOM = 62, 8, 28, 44
LETTER = 7  # about the width of a letter in a tick label
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "corpusmill",  # or ids are random
    "text.parse_math": False,  # a drop may be named "$x$"
    "font.family": "DejaVu Sans",
    "font.size": 12,
    "xtick.labelsize": 11,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#e8ebef",
    **{f"axes.spines.{side}": False for side in ("left", "right", "top")},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
}


def draw(
    lengths: Mapping[str, Any],
    mixtures: Mapping[str, pl.DataFrame],
    tiles: pl.DataFrame,
    levels: pl.DataFrame,
    drifts: pl.DataFrame,
) -> dict[str, Any]:
    """A mixture is drawn at two widths, as the wide one would be too small to read on a phone."""
    topics = tiles.filter(~pl.col("id").str.contains(".", literal=True))
    names = {code: _name(words) for code, words in topics["id", "keywords"].iter_rows()}
    with matplotlib.style.context(STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # the browser has the fonts
        return {
            "lengths": _lengths(lengths),
            "mixtures": {
                name: [_mixture(by_l1, names, width) for width in (WIDE, HALF)]
                for name, by_l1 in mixtures.items()
            },
            "pools": _pools(levels),
            "shift": _drift(drifts, "bucket_shift", "shift between topics", MOST_SHIFT),
            "error": _drift(drifts, "error_ratio", "coding error (1 is usual)", MOST_ERROR_RATIO),
        }


def _lengths(lengths: Mapping[str, Any]) -> Markup:
    bins = [f"{start}+" if start < 1024 else f"{start // 1024}k+" for start in lengths["from"]]
    axes = _axes(bins, "tokens", "documents")
    _bars(axes, lengths["before"], GREY, "before", -0.4, 0)
    _bars(axes, lengths["after"], BLUE, "after", 0, 0.4)
    axes.set_ylim(0)
    tip = "{} tokens\nbefore: {:,}\nafter: {:,}"
    return _svg(axes, list(map(tip.format, bins, lengths["before"], lengths["after"])))


def _mixture(by_l1: pl.DataFrame, known: Mapping[str, str], width: int) -> Markup:
    names = [known.get(str(code)) or str(code) for code in by_l1["c1"]]
    tokens, drawn, *target = by_l1.drop("c1").to_numpy().T
    natural = (tokens / tokens.sum() * drawn.sum()).round().astype(int)
    few = len(names) <= 16
    ranks = [str(rank) for rank in range(1, len(names) + 1)]
    axes = _axes(names if few else ranks, "topics, largest first", "tokens", width)
    _bars(axes, drawn, GREEN, "drawn")
    for values, colour, marker, label in (
        *((values, INK, "_", "target") for values in target),
        (natural, AMBER, "x", "if drawn in proportion to the corpus"),
    ):
        line = marker if few else "-"
        axes.plot(values, line, color=colour, label=label, ds="steps-mid", ms=12, mew=2)
    highest = max(1, drawn.max(), *map(np.max, target))
    axes.set_ylim(0, 1.1 * np.clip(natural.max(), highest, 2 * highest))
    tip = "{}\ndrawn: {:,}\n" + "target: {:,}\n" * len(target) + "in proportion: {:,}"
    return _svg(axes, list(map(tip.format, names, drawn, *target, natural)))


def _pools(levels: pl.DataFrame) -> Markup:
    about = "a document's pool: median, and 10th to 90th percentile"
    axes = _axes(levels["level"].to_list(), about, "documents")
    low, median, high = levels["met_p10", "met_median", "met_p90"].to_numpy().T
    axes.set(yscale="log", ylim=(0.6, 3 * max(RANKING_POOL, high.max())))
    axes.yaxis.set(major_formatter=FuncFormatter(_short), minor_locator=NullLocator())
    spans = [median - low, high - median]
    axes.errorbar(range(len(levels)), median, spans, fmt="o", color=BLUE, ms=10, capsize=4)
    for place, size in enumerate(median):
        axes.text(place + 0.08, size, f"{size:,}", va="center")
    _limit(axes, RANKING_POOL, "enough for ranking")
    return _svg(axes)


def _drift(drifts: pl.DataFrame, column: str, about: str, limit: float) -> Markup:
    names, fitted = drifts["drop_name"].to_list(), drifts["in_sample"].to_numpy()
    values = drifts[column].fill_null(0).to_numpy()
    figures = ["n/a" if value is None else f"{value:.2f}" for value in drifts[column]]
    axes = _axes(names, "", about)
    axes.yaxis.set_major_formatter("{x:g}")
    if fitted.any():
        _bars(axes, values * fitted, GREY, "the codebook was fitted on it", -0.3, 0.3)
    if not fitted.all():
        _bars(axes, values * ~fitted, BLUE, "came later", -0.3, 0.3)
    if len(names) <= 12:
        for place, figure in enumerate(figures):
            axes.text(place, values[place] + limit / 50, figure, ha="center", va="bottom")
    axes.set_ylim(0, 1.2 * values.max(initial=limit))
    _limit(axes, limit, "far")
    return _svg(axes, list(map("{}\n{}".format, names, figures)))


def _name(keywords: list[str]) -> str:
    """As `name` in map.js."""
    new = (
        word
        for place, word in enumerate(keywords)
        if not any(w.startswith(word) or word.startswith(w) for w in keywords[:place])
    )
    return ", ".join(list(new)[:3])


def _short(value: float, _: object) -> str:
    return EngFormatter(sep="")(value).replace("G", "B")


def _axes(labels: Sequence[str], x: str, y: str, width: int = HALF) -> Axes:
    """Axes with a column for each label. Labels slant where they would not fit side by side."""
    inner, count = width - LEFT - RIGHT, len(labels)
    step = 1 if count <= 24 else int(MaxNLocator(16, steps=[1, 2, 5, 10]).tick_values(0, count)[1])
    places = range(step - 1, count, step)
    room = inner * step / max(1, count)
    most = max(24, int(room / LETTER))
    shown = [re.sub(r"\s", " ", labels[place]) for place in places]
    shown = [label if len(label) <= most else f"{label[: most - 1]}…" for label in shown]
    longest = LETTER * max(map(len, shown), default=0)
    slant = 0.75 * longest if longest > room else 0
    height = HEIGHT + slant
    figure = Figure(figsize=(width / 72, height / 72), dpi=72)
    figure.subplots_adjust(
        LEFT / width, (BOTTOM + slant) / height, 1 - RIGHT / width, 1 - TOP / height
    )
    axes = figure.add_subplot(xlabel=x, ylabel=y, xlim=(-0.5, max(1, count) - 0.5))
    angle, side = (60, "right") if slant else (0, "center")
    axes.set_xticks(places, shown, rotation=angle, ha=side, rotation_mode="anchor")
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True, min_n_ticks=3))
    axes.yaxis.set_major_formatter(FuncFormatter(_short))
    # Placing these by hand saves measuring every tick label once more.
    axes.xaxis.set_label_coords(0.5, -(BOTTOM + slant - 18) / (HEIGHT - TOP - BOTTOM))
    axes.yaxis.set_label_coords(-(LEFT - 16) / inner, 0.5)
    return axes


def _bars(
    axes: Axes, heights: ArrayLike, colour: str, label: str, left: float = -0.4, right: float = 0.4
) -> None:
    """All bars are one polygon: `axes.bar` makes a patch of each, which is slow."""
    tops = np.outer(np.asarray(heights), [0, 1, 1, 0])
    sides = np.arange(len(tops))[:, None] + [left, left, right, right]
    axes.fill_between(sides.ravel(), tops.ravel(), color=colour, linewidth=0, label=label)


def _limit(axes: Axes, y: float, label: str) -> None:
    axes.axhline(y, color=AMBER, dashes=(5, 4))
    axes.text(
        1, y, label, color=AMBER, ha="right", va="bottom", transform=axes.get_yaxis_transform()
    )


def _svg(axes: Axes, tips: Sequence[str] = ()) -> Markup:
    """Each column gets a clear rectangle, whose tip map.js shows under the pointer."""
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc=(0, 1.02), ncols=3, frameon=False, handlelength=1, columnspacing=1)
    text = io.StringIO()
    axes.figure.canvas.print_figure(text, format="svg")
    svg = text.getvalue()
    svg = svg[svg.index("<svg") : svg.rindex("</svg>")]
    svg = re.sub(r'(?s)<metadata>.*?</metadata>|(?<=<g) id="[^"]*"', "", svg)
    _, _, width, height = axes.bbox.bounds
    step = width / max(1, len(tips))
    column = Markup('<rect x="{:.2f}" y="{}" width="{:.2f}" height="{:.0f}" data-tip="{}"/>')
    columns = (column.format(LEFT + n * step, TOP, step, height, tip) for n, tip in enumerate(tips))
    return Markup(f"{svg}{''.join(columns)}</svg>")
