"""Each kind of refiner as a writer: from `doc_id` and `text` to rows of the `programs` table."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import polars as pl

from io_managers import schemas
from io_managers.digests import checksum, key_of
from io_managers.errors import SettingsError, first_line
from io_managers.records import Output, Recipe
from io_managers.store import Store
from resources.compute.pieces import Needs
from resources.progress import advance
from ultrax_assets.programs.calls import KEEP_ALL
from ultrax_assets.refiners.language_model.refiner import Refiner
from ultrax_assets.refiners.line_model import CODE_VERSION, WEIGHTS

if TYPE_CHECKING:
    from ultrax_assets.refiners.line_model.model import LineModel


class Writer(NamedTuple):
    recipe: Recipe
    name: str
    write: Callable[[pl.DataFrame], pl.DataFrame]
    needs: Needs = "core"


class LineRefiner(NamedTuple):
    """The built-in refiner with certain weights. Unlike the model, it is cheap to send."""

    weights: Path
    content: str
    strictness: float

    @classmethod
    def at(cls, model: Path | None, strictness: float) -> Self:
        """`model` is a weights file or its folder. None means the shipped weights."""
        if model is None:
            return cls(WEIGHTS, checksum(WEIGHTS), strictness)
        if not model.exists():
            raise SettingsError(
                f"Setting refiner.model: {model} does not exist. `--set refiner.model=` unsets it."
            )
        weights = model / WEIGHTS.name if model.is_dir() else model
        try:
            refiner = cls(weights, checksum(weights), strictness)
            refiner.load().programs(pl.Series(["A trial."]), strictness)
        except Exception as error:  # Other files and other tensors fail in many ways.
            raise SettingsError(
                f"Setting refiner.model: {model} is not a refiner that this version's "
                f"train-refiner wrote ({first_line(error)})."
            ) from error
        return refiner

    def load(self) -> "LineModel":
        return _load(self.weights, self.content)


@lru_cache(maxsize=2)
def _load(weights: Path, content: str) -> "LineModel":
    from ultrax_assets.refiners.line_model.model import LineModel

    return LineModel.load(weights)


def keep_everything() -> Writer:
    return Writer({"refiner": "none"}, "none", partial(_rows, programs=KEEP_ALL, name="none"))


def line_model(lines: LineRefiner) -> Writer:
    name = f"{'builtin' if lines.weights == WEIGHTS else 'trained'}@{lines.content[:12]}"
    recipe = {"refiner": name, "line_model": CODE_VERSION, "strictness": lines.strictness}
    return Writer(recipe, name, partial(_by_lines, lines, name))


def language_model(refiner: Refiner, store: Store) -> Writer:
    recipe = {"refiner": refiner.name, "language_model": refiner.recipe}
    # One process keeps a server busy. Several would multiply its `concurrency`.
    needs: Needs = "driver" if refiner.recipe.get("kind") == "server" else "gpu"
    return Writer(recipe, refiner.name, partial(_in_pieces, refiner, store), needs)


def cascade(lines: LineRefiner, second: Writer, share: float) -> Writer:
    """The line model writes, but for the `share` of the documents that it doubts most."""
    first = line_model(lines)
    name = f"{first.name}, then {second.name}"
    recipe = first.recipe | second.recipe | {"refiner": name, "share": share}
    return Writer(recipe, name, partial(_by_doubt, lines, second, share), second.needs)


def _rows(documents: pl.DataFrame, programs: pl.Series | str, name: str) -> pl.DataFrame:
    rows = documents.select(
        "doc_id", program=pl.lit(programs), refiner=pl.lit(name), outputs=[], refused=[]
    )
    return rows.cast(schemas.schema("programs"))


def _by_lines(lines: LineRefiner, name: str, documents: pl.DataFrame) -> pl.DataFrame:
    return _rows(documents, lines.load().programs(documents["text"], lines.strictness), name)


def _in_pieces(refiner: Refiner, store: Store, documents: pl.DataFrame) -> pl.DataFrame:
    """A shard can take a language model hours, so each piece of it gets a receipt of its own."""
    pieces = [pl.DataFrame(schema=schemas.schema("programs"))]
    for piece in documents.iter_slices(refiner.save_every):
        key = key_of("programs", refiner.recipe, refiner.name, piece["doc_id"].to_list())
        if output := store.recall(key):
            advance(len(piece))
        else:
            output = Output(tables={"programs": [store.write("programs", _ask(refiner, piece))]})
            store.remember(key, output)
        pieces += map(store.read, output.shards)
    return pl.concat(pieces)


def _ask(refiner: Refiner, documents: pl.DataFrame) -> pl.DataFrame:
    proposals = refiner.propose(documents["text"].to_list())
    columns = {
        "doc_id": documents["doc_id"],
        "program": [proposal.program for proposal in proposals],
        "refiner": [refiner.name] * len(proposals),
        "outputs": [list(proposal.outputs) for proposal in proposals],
        "refused": [[call._asdict() for call in proposal.skipped] for proposal in proposals],
    }
    return pl.DataFrame(columns, schemas.schema("programs"))


def _by_doubt(
    lines: LineRefiner, second: Writer, share: float, documents: pl.DataFrame
) -> pl.DataFrame:
    doubt = pl.Series(lines.load().doubt(documents["text"]))
    is_hard = doubt.rank("ordinal", descending=True) <= round(share * len(documents))
    easy = line_model(lines).write(documents.filter(~is_hard))
    advance(len(easy))
    programs = pl.concat([easy, second.write(documents.filter(is_hard))])
    return documents.select("doc_id").join(programs, on="doc_id", maintain_order="left")
