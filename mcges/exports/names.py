"""Spelling users' names so that other programs' readers accept them, and keep them apart."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from mcges.wording import printable

_KEYWORDS = {
    "default",
    "discrete",
    "network",
    "probability",
    "property",
    "table",
    "type",
    "variable",
}
_SIGNS = {"<=": "le", ">=": "ge", "<": "lt", ">": "gt", "=": "eq", "+": "plus", "%": "percent"}
_LONE_MARKS = {"-": "minus", "?": "unknown", "": "blank"}


def bif_word(text: str, is_variable: bool) -> str:
    """The nearest word in the part of BIF's grammar on which pgmpy and pyAgrum agree."""
    if not is_variable and re.fullmatch(r"-?[0-9]+", text):
        return text
    word = re.sub(r"^\((\S+), (\S+)\]$", r">\1 <=\2", _LONE_MARKS.get(text, text))
    word = re.sub("|".join(map(re.escape, _SIGNS)), lambda sign: f" {_SIGNS[sign[0]]} ", word)
    word = "".join(map(_in_ascii, unicodedata.normalize("NFKD", word)))
    word = "_".join(re.findall(r"[\w.-]+", word)) or "_"
    if not (word[0].isalpha() or word[0] == "_"):
        word = f"_{word}"
    if word.lower() in _KEYWORDS:
        return f"{word}_"
    # pgmpy takes a variable such as `defaulted` for the keyword and then a number.
    trap = r"(table|default)(?=[0-9eE.-])"
    return re.sub(trap, lambda keyword: keyword[0].title(), word) if is_variable else word


def xml_word(text: str, is_variable: bool) -> str:
    """The text itself, but for the spacing that XML readers tidy, each in its own way."""
    return " ".join(printable(text).split()) or "(blank)"


def kept_apart(words: Iterable[str], key: Callable[[str], str] = str) -> list[str]:
    """The words, with a number added to each whose `key` an earlier one has."""
    words = list(words)
    taken, seen = set(map(key, words)), set()
    for position, word in enumerate(words):
        if key(word) in seen:
            stem = f"_{word}" if re.fullmatch(r"-?[0-9]+", word) else word
            options = (f"{stem}_{number}" for number in range(2, len(words) + 2))
            words[position] = next(option for option in options if key(option) not in taken)
            taken.add(key(words[position]))
        seen.add(key(word))
    return words


def _in_ascii(character: str) -> str:
    if character.isascii():
        return character
    return "" if unicodedata.combining(character) else f"u{ord(character):04x}"
