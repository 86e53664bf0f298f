"""Write a page's formulas as LaTeX."""

from selectolax.lexbor import LexborHTMLParser


def write_formulas(tree: LexborHTMLParser) -> None:
    """Replaces each formula's nodes by its source."""
    for script in tree.css('script[type^="math/tex"]'):
        script.replace_with(f"${script.text().strip()}$")
