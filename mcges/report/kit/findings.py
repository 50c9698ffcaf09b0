"""What a page shows, in plain sentences: for the page itself, a terminal and Markdown."""

import re
import textwrap
from collections.abc import Iterable
from typing import NamedTuple

from mcges.wording import printable, shown

LINE_WIDTH = 100

# An underscore between two letters or digits means nothing in Markdown, and names are full of them.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")

_LATEX_SYNTAX = str.maketrans(
    {
        **{character: "\\" + character for character in "#$%&_{}"},
        # After the `\\` that ends a row, a bracket or a star would be taken as its argument.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
_LATEX_LIGATURE = re.compile(r"(?<=-)(?=-)|(?<=[!?`])(?=`)|(?<=')(?=')")
_IN_QUOTES = re.compile(r"""(?<!\w)(['"])(\S.*?)\1(?!\w)""")
_LATEX_QUOTES = {"'": ("`", "'"), '"': (r"\textquotedblleft{}", r"\textquotedblright{}")}


class Point(NamedTuple):
    """One item of a finding's list. `section` is the id of the part that backs it, if any."""

    section: str
    text: str


class Finding(NamedTuple):
    """`section` is the id of the part of the page that backs it. An `alert` needs attention."""

    section: str
    headline: str
    detail: str = ""
    alert: bool = False
    points: tuple[Point, ...] = ()


def quoted(label: object) -> str:
    """A user's label or value, for a sentence."""
    return f"“{shown(label)}”"


def as_text(findings: Iterable[Finding], bullets: bool = False) -> str:
    """For a terminal: a paragraph for each finding or, with `bullets`, an item of a list."""
    first, later = ("- ", "  ") if bullets else ("", "")
    parts = []
    for finding in findings:
        lines = [_wrapped(f"{finding.headline} {finding.detail}", first, later)]
        lines += [_wrapped(point.text, f"{later}- ", f"{later}  ") for point in finding.points]
        parts.append("\n".join(lines))
    return ("\n" if bullets else "\n\n").join(parts)


def as_markdown(findings: Iterable[Finding]) -> str:
    """A paragraph for each finding, with its headline in bold."""
    parts = []
    for finding in findings:
        headline, detail = map(escape_markdown, (finding.headline, finding.detail))
        parts.append(f"**{headline}** {detail}".strip())
        parts.append("\n".join(f"- {escape_markdown(point.text)}" for point in finding.points))
    return "\n\n".join(filter(None, parts))


def _wrapped(text: str, first: str, later: str) -> str:
    wrapper = textwrap.TextWrapper(LINE_WIDTH, first, later, break_on_hyphens=False)
    return wrapper.fill(printable(text))


def escape_markdown(text: str) -> str:
    """The text on one line, with nothing in it that Markdown would act on."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text))


def escape_latex(text: str) -> str:
    """The text with nothing in it that LaTeX would act on. A pair of quotes opens and closes."""
    escaped = text.translate(_LATEX_SYNTAX)
    escaped = _IN_QUOTES.sub(lambda pair: pair[2].join(_LATEX_QUOTES[pair[1]]), escaped)
    return _LATEX_LIGATURE.sub("{}", escaped)
