"""Keeping a user's names as plain text in Markdown and LaTeX."""

import re

from mcges.wording import printable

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


def escape_markdown(text: str) -> str:
    """The text on one line, with nothing in it that Markdown would act on."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text))


def escape_latex(text: str) -> str:
    """The text with nothing in it that LaTeX would act on."""
    return _LATEX_LIGATURE.sub("{}", text.translate(_LATEX_SYNTAX))
