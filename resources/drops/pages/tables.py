"""Tell a table's rows of data from those that lay out a page or code, and keep their columns."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

CELL_CHARS = 400  # A cell of data that is longer has no paragraphs.
MAX_SPAN = 50
MAX_FILLED = 100_000  # Of a table's cells.

_NOT_IN_DATA = "table, pre, h1, h2, form, blockquote, td.gutter, td.blob-num"
_BREAKS = "p, br, div, li"


def cells_of(row: LexborNode) -> list[LexborNode]:
    return [cell for cell in row.iter() if cell.tag in ("td", "th")]


def is_data(row: LexborNode) -> bool:
    cells = cells_of(row)
    if len(cells) < 2 or row.css_first(_NOT_IN_DATA):
        return False
    longest = max(len(cell.text(strip=True)) for cell in cells)
    breaks_a_cell = 1 if longest > CELL_CHARS else 2
    return longest > 0 and len(row.css(_BREAKS)) <= breaks_a_cell * len(cells)


def cell_start(cell: LexborNode) -> str:
    before = cell.prev
    while before is not None and before.tag not in ("td", "th"):
        before = before.prev
    return "" if before is None else " | "


def fill_spans(tree: LexborHTMLParser, section: LexborNode) -> None:
    """Puts empty cells where a cell spans rows or columns, so that values keep their column."""
    last_row: dict[int, int] = {}  # For each column, the last row that a cell above covers.
    room = MAX_FILLED
    for number, row in enumerate(row for row in section.iter() if row.tag == "tr"):
        column, cells = 0, cells_of(row)
        for cell in cells:
            while last_row.get(column, -1) >= number and (room := room - 1) > 0:
                cell.insert_before(tree.create_node("td"))
                column += 1
            wide, high = (_span(cell, name) for name in ("colspan", "rowspan"))
            last_row |= dict.fromkeys(range(column, column + wide), number + high - 1)
            column += wide
            if cell is not cells[-1] and (room := room - wide) > 0:
                for _ in range(wide - 1):
                    cell.insert_after(tree.create_node("td"))


def _span(cell: LexborNode, name: str) -> int:
    value = (cell.attributes.get(name) or "").strip()[:9]
    return min(max(int(value), 1), MAX_SPAN) if value.isdecimal() else 1
