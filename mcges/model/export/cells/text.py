"""A cell's text, without the differences that cannot be seen."""

from mcges.model.export.cells.expression import Expression, Pattern

SPACES = " \t\n\r\v\f"
WIDE_SPACES = dict.fromkeys("\u2009\u202f\u3000", " ")

# Unicode's normal forms leave these alone, and join none of them to a letter before it.
SETTLED = (
    " -~\xa1-\xa7\xa9\xab-\xae\xb0-\xb1\xb6-\xb7\xbb"  # ASCII, and signs
    "\xbf-\u0131\u0134-\u013e\u0141-\u0148\u014a-\u017e\u0180-\u01c3\u0218-\u021b\u1ea0-\u1ef9"
    "\u0388-\u03ce\u0400-\u0481\u048a-\u0586"  # Greek, Cyrillic, Armenian
    "\u05d0-\u05ea\u0620-\u064a\u0679-\u06d3"  # Hebrew, Arabic
    "\u0900-\u093b\u093d-\u094f\u0e01-\u0e32\u0e34-\u0e4e"  # Devanagari, Thai
    "\u2012-\u2016\u2018-\u2023\u20ac\u2264-\u2265\u2600-\u27bf"  # dashes, quotes, symbols
    "\u3001-\u3029\u3041-\u3096\u30a0-\u30fe\u4e00-\u9fff\uac00-\ud7a3"  # East Asian scripts
    "\U0001f300-\U0001faff"  # emoji
)
_IS_SETTLED = Pattern(f"[{SETTLED}]*", unlike=(f"*[^{SETTLED}]*",))


def tidied(text: Expression) -> Expression:
    """As `sheet.tidy` does. What that does and this cannot leaves a text that is not settled."""
    return text.replace({"\r\n": "\n", "\xa0": " ", "\ufeff": ""}).trim(SPACES)


def is_settled(text: Expression) -> Expression:
    """False if the text has a sign that mcges may read as another, such as a full-width letter."""
    return text.replace({"\n": " ", "\t": " "}).matches(_IS_SETTLED)
