"""Where each line of a page's text stood in its HTML. It is stored beside the text, as JSON."""

import msgspec


class Layout(msgspec.Struct):
    """Lines count from 0, and blank ones count too.

    The last three lists have one entry for each element that holds text. An element follows those
    inside it. Its name is its tag, then its role, id and classes.
    """

    linked: list[int] = []  # For each line, how many of its characters are in links or buttons.
    names: list[str] = []
    starts: list[int] = []  # Its first line.
    ends: list[int] = []  # The line after its last.


decode_layout = msgspec.json.Decoder(Layout).decode
