"""Each kind of refiner: from `doc_id`, `text` and `layout` to rows of the `programs` table."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import polars as pl

from io_managers.digests import checksum, key_of
from io_managers.errors import SettingsError, first_line
from io_managers.records import Output, Recipe
from io_managers.store import Store
from io_managers.tables import DOC_ID, Column, Table
from resources.compute.pieces import Needs
from resources.progress import advance
from ultrax_assets.programs.calls import KEEP_ALL
from ultrax_assets.refiners.language_model.proposer import Proposer
from ultrax_assets.refiners.line_model import LINE_MODEL_EDITION, WEIGHTS, weight_files

if TYPE_CHECKING:
    from ultrax_assets.refiners.line_model.model import LineModel


PROGRAM = Column("program", pl.String, "Its edit program")
CALLS = pl.List(pl.Struct({"call": pl.String, "reason": pl.String}))
OUTPUTS = Column("outputs", pl.List(pl.String), "A language model's reply to each window")
PROGRAMS = Table(
    "programs",
    DOC_ID,
    PROGRAM,
    Column("refiner", pl.String, "The model that wrote the program"),
    OUTPUTS,
    Column("refused", CALLS, "Calls of those replies that post-processing took out"),
)


class Refiner(NamedTuple):
    recipe: Recipe
    name: str
    write: Callable[[pl.DataFrame], pl.DataFrame]
    needs: Needs = "core"


class LineWeights(NamedTuple):
    """The built-in refiner with certain weights. Unlike the model, it is cheap to send."""

    weights: Path
    content: str
    strictness: float

    @classmethod
    def at(cls, model: Path | None, strictness: float) -> Self:
        """`model` is a weights file or its folder. None means the shipped weights."""
        if model is None:
            return cls(WEIGHTS, _content(WEIGHTS), strictness)
        if not model.exists():
            raise SettingsError(
                f"Setting refiner.model: {model} does not exist. `--set refiner.model=` unsets it."
            )
        weights = model / WEIGHTS.name if model.is_dir() else model
        try:
            refiner = cls(weights, _content(weights), strictness)
            refiner.load().programs(["A trial."], strictness)
        except Exception as error:  # Other files and other tensors fail in many ways.
            raise SettingsError(
                f"Setting refiner.model: {model} is not a refiner that this version's "
                f"train-refiner wrote ({first_line(error)})."
            ) from error
        return refiner

    def load(self) -> "LineModel":
        return _load(self.weights, self.content)


def _content(weights: Path) -> str:
    first, *others = map(checksum, weight_files(weights))
    return key_of(first, *others) if others else first


@lru_cache(maxsize=2)
def _load(weights: Path, content: str) -> "LineModel":
    from ultrax_assets.refiners.line_model.model import LineModel

    return LineModel.load(weights)


def keep_everything() -> Refiner:
    return Refiner({"refiner": "none"}, "none", partial(_rows, programs=KEEP_ALL, name="none"))


def line_model(lines: LineWeights) -> Refiner:
    name = f"{'builtin' if lines.weights == WEIGHTS else 'trained'}@{lines.content[:12]}"
    recipe = {"refiner": name, "line_model": LINE_MODEL_EDITION, "strictness": lines.strictness}
    return Refiner(recipe, name, partial(_by_lines, lines, name))


def language_model(proposer: Proposer, store: Store) -> Refiner:
    recipe = {"refiner": proposer.name, "language_model": proposer.recipe}
    # One process keeps a server busy. Several would multiply its `concurrency`.
    needs: Needs = "driver" if proposer.recipe.get("kind") == "server" else "gpu"
    return Refiner(recipe, proposer.name, partial(_in_pieces, proposer, store), needs)


def cascade(lines: LineWeights, second: Refiner, share: float) -> Refiner:
    """The line model writes, but for the `share` of the documents that it doubts most."""
    first = line_model(lines)
    name = f"{first.name}, then {second.name}"
    recipe = first.recipe | second.recipe | {"refiner": name, "share": share}
    return Refiner(recipe, name, partial(_by_doubt, lines, second, share), second.needs)


def keeping(refiner: Refiner, documents: pl.DataFrame, is_kept: pl.Series) -> pl.DataFrame:
    """The refiner's programs, but for the kept documents, which it is not shown."""
    kept = keep_everything().write(documents.filter(is_kept))
    return _in_order(documents, kept, refiner.write(documents.filter(~is_kept)))


def _in_order(documents: pl.DataFrame, *programs: pl.DataFrame) -> pl.DataFrame:
    return documents.select("doc_id").join(pl.concat(programs), on="doc_id", maintain_order="left")


def _rows(documents: pl.DataFrame, programs: pl.Series | str, name: str) -> pl.DataFrame:
    rows = documents.select(
        "doc_id", program=pl.lit(programs), refiner=pl.lit(name), outputs=[], refused=[]
    )
    return rows.cast(PROGRAMS.schema)


def _by_lines(lines: LineWeights, name: str, documents: pl.DataFrame) -> pl.DataFrame:
    texts, layouts = documents["text"].to_list(), documents["layout"].to_list()
    programs = lines.load().programs(texts, lines.strictness, layouts)
    return _rows(documents, pl.Series(programs, dtype=pl.String), name)


def _in_pieces(proposer: Proposer, store: Store, documents: pl.DataFrame) -> pl.DataFrame:
    """A shard can take a language model hours, so each piece of it gets a receipt of its own."""
    pieces = [PROGRAMS.frame()]
    for piece in documents.iter_slices(proposer.save_every):
        key = key_of("programs", proposer.recipe, proposer.name, piece["doc_id"].to_list())
        if output := store.recall(key):
            advance(len(piece))
        else:
            output = Output(tables=store.write_all({PROGRAMS: _ask(proposer, piece)}))
            store.remember(key, output)
        pieces += map(store.read, output.shards)
    return pl.concat(pieces)


def _ask(proposer: Proposer, documents: pl.DataFrame) -> pl.DataFrame:
    proposals = proposer.propose(documents["text"].to_list())
    columns = {
        "doc_id": documents["doc_id"],
        "program": [proposal.program for proposal in proposals],
        "refiner": [proposer.name] * len(proposals),
        "outputs": [list(proposal.outputs) for proposal in proposals],
        "refused": [[call._asdict() for call in proposal.skipped] for proposal in proposals],
    }
    return pl.DataFrame(columns, PROGRAMS.schema)


def _by_doubt(
    lines: LineWeights, second: Refiner, share: float, documents: pl.DataFrame
) -> pl.DataFrame:
    doubt = pl.Series(
        lines.load().doubt(documents["text"].to_list(), documents["layout"].to_list())
    )
    is_hard = doubt.rank("ordinal", descending=True) <= round(share * len(documents))
    easy = line_model(lines).write(documents.filter(~is_hard))
    advance(len(easy))
    return _in_order(documents, easy, second.write(documents.filter(is_hard)))
