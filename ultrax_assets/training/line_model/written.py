"""Model-written text, for what the public sets have too little of.

data/boilerplate.txt has one line of site furniture on each line. data/extracted.txt has forum
threads, reviews, policies and tables as an extractor leaves them, with `%%` between documents.
There, `- ` marks furniture, and `? ` a line that may stay or go.
"""

from functools import cache

from ultrax_assets.training.line_model import DATA
from ultrax_assets.training.line_model.labels import MARKED_WEIGHT, LabelledLine, Page


def written_documents() -> list[Page]:
    documents = (DATA / "extracted.txt").read_text(encoding="utf-8").split("\n%%\n")
    return [list(map(_labelled, document.splitlines())) for document in documents]


@cache
def written_furniture() -> Page:
    text = (DATA / "boilerplate.txt").read_text(encoding="utf-8")
    return [LabelledLine(line, False, MARKED_WEIGHT) for line in text.splitlines()]


def _labelled(line: str) -> LabelledLine:
    mark = line[:2] if line.startswith(("- ", "? ")) else ""
    return LabelledLine(line.removeprefix(mark), mark != "- ", float(mark != "? "))
