"""The `[input]` table of the settings."""

from typing import Literal

from pydantic import Field, field_validator

from resources.section import Section


class InputSettings(Section):
    """Where a row keeps its text and its id, and what a file cannot say about itself."""

    text_column: str | None = Field(
        default=None,
        description="Dotted path of the text; unset: text, content, raw_content or contents",
    )
    id_column: str | None = Field(
        default=None, description="Dotted path of your id; unset: id, uid or doc_id"
    )
    html: bool = Field(
        default=False,
        description="The text of each JSON, Parquet, Arrow or CSV row is a whole HTML page; "
        "a field named html is then found first",
    )
    encoding: str | None = Field(
        default=None,
        description="Encoding of CSV, text and source files that are not Unicode, and of pages "
        "that declare none, such as cp1251; unset: detected",
    )
    source_files: Literal["auto", "always", "never"] = Field(
        default="auto",
        description="Read a drop's source files, in place of its data files; "
        "auto: unless it is a data set",
    )

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError as error:
            raise ValueError(f"{encoding!r} is not a text encoding that Python knows") from error
        return encoding
