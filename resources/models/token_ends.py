"""The tokens that begin and end each document for a trainer's tokenizer."""

from contextlib import suppress
from functools import cache

from pydantic import BaseModel

from io_managers.errors import SettingsError, first_line
from io_managers.store import Store
from resources.models.hub import SMALL_FILES, Model


class Token(BaseModel):
    id: int
    text: str


class Ends(BaseModel):
    """`begin` is there only if the tokenizer itself puts it before a text."""

    begin: Token | None
    end: Token | None

    def closing(self, model: Model) -> Token:
        if self.end is None:
            raise SettingsError(
                f"The tokenizer {model.name} names no end-of-text token (eos_token), so a trainer "
                "could not tell documents apart. Set tokenizer to that of the model to be trained."
            )
        return self.end


def ends_of(model: Model, store: Store) -> Ends:
    """The store remembers them, since transformers takes seconds to import."""
    path = f"cache/tokenizers/{model.revision}.json"
    if not (ends := store.get(path, Ends)):
        ends = _ask(model)
        with suppress(OSError):  # The store may be read-only.
            if store.exists:
                store.put_record(path, ends)
    return ends


@cache
def _ask(model: Model) -> Ends:
    from transformers import AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained(
            model.folder(SMALL_FILES), trust_remote_code=False
        )
    except Exception as error:  # Each class of tokenizer fails in its own way.
        raise SettingsError(
            f"Cannot load the tokenizer {model.name}: {first_line(error)}"
        ) from error
    begin, end = (
        None if number is None else Token(id=number, text=str(text))
        for number, text in (
            (tokenizer.bos_token_id, tokenizer.bos_token),
            (tokenizer.eos_token_id, tokenizer.eos_token),
        )
    )
    return Ends(begin=begin if begin and tokenizer.encode("a")[0] == begin.id else None, end=end)
