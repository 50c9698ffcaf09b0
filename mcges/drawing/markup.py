"""Small pieces of HTML for a notebook. Every text is escaped here, and nowhere else."""

from collections.abc import Iterable, Sequence
from html import escape

from mcges.wording import printable

IGNORED_BY_MATHJAX = "tex2jax_ignore mathjax_ignore"  # a user's "$" is a dollar


def html_block(heading: str, *pieces: str) -> str:
    """A heading, above pieces that `html_paragraph` and `html_table` made."""
    return (
        f'<div class="{IGNORED_BY_MATHJAX}"><p><strong>{_text(heading)}</strong></p>'
        f"{''.join(pieces)}</div>"
    )


def html_paragraph(text: str) -> str:
    """A paragraph of plain text."""
    return f"<p>{_text(text)}</p>"


def html_table(header: Sequence[str], rows: Iterable[Sequence[str]], sides: str) -> str:
    """`sides` has "l" or "r" for each column, to align it."""

    def line(tag: str, cells: Sequence[str]) -> str:
        aligned = zip(cells, ("left" if side == "l" else "right" for side in sides), strict=True)
        inside = (f'<{tag} style="text-align:{to}">{_text(cell)}</{tag}>' for cell, to in aligned)
        return f"<tr>{''.join(inside)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"


def _text(text: str) -> str:
    return escape(printable(text))
