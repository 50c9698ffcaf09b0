"""A result as a notebook displays it: a piece of HTML with no script and no style sheet."""

from collections.abc import Iterable, Mapping
from html import escape

import pandas as pd

from mcges.report.kit.findings import Finding
from mcges.wording import fixed

MOST_ROWS = 40


def notebook_html(
    heading: str, findings: Iterable[Finding], tables: Mapping[str, pd.DataFrame]
) -> str:
    """The findings, and each table that has rows under its title. All text is escaped."""
    parts = [f"<p><b>{escape(heading)}</b></p><ul>", *map(_item, findings), "</ul>"]
    for title, table in tables.items():
        if len(table):
            cells = table.to_html(index=False, na_rep="", float_format=fixed, max_rows=MOST_ROWS)
            parts += [f"<p><b>{escape(title)}</b></p>", cells]
    # These classes keep a notebook from setting the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _item(finding: Finding) -> str:
    points = "".join(f"<li>{escape(point.text)}</li>" for point in finding.points)
    headline = "Warning: " * finding.alert + escape(finding.headline)
    return f"<li><b>{headline}</b> {escape(finding.detail)}{points and f'<ul>{points}</ul>'}</li>"
