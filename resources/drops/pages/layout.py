"""Where each line of a page's text stood in its HTML. It is stored beside the text, as JSON."""

import msgspec


class Layout(msgspec.Struct):
    """Lines count from 0, and blank ones count too.

    `names`, `starts` and `ends` have one entry for each element that holds text. An element follows
    those inside it. Its name is its tag, then its classes, id, role and label.
    """

    linked: list[int] = []  # For each line, how many of its characters are in links or buttons.
    names: list[str] = []
    starts: list[int] = []  # Its first line.
    ends: list[int] = []  # The line after its last.
    images: list[int] = []  # For each image, the line that it stands in or above.
    fields: list[int] = []  # The same for each field of a form.
    title: str = ""  # These two are from the page's head.
    description: str = ""


decode_layout = msgspec.json.Decoder(Layout).decode
