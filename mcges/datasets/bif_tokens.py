"""The words of a BIF file, with the line that each is on."""

import re
from pathlib import Path

from mcges.errors import InputError

MAX_BYTES = 50_000_000
MARKS = "{}()[],;|"
_TOKEN = re.compile(
    r"""(?: \s+ | //[^\n]* | /\*.*?(?:\*/|\Z) )*+
        (?: (?P<quoted>"(?:\\"(?![\s,;(){}|])|[^"\n])*+" | '[^\n]{0,200}?'(?![^\s{}()\[\],;|]))
          | (?P<plain>[{}()\[\],;|"] | [^\s{}()\[\],;|"]+) )?""",
    re.VERBOSE | re.DOTALL,
)


class Tokens:
    """`word` is the next word or mark, or None at the end. A quoted one is never a mark."""

    def __init__(self, path: str | Path) -> None:
        self.path, self.text = path, _read(path)
        self.word: str | None = None
        self.quoted, self.start, self.end = False, 0, 0
        self._advance()

    def error(self, problem: object, offset: int | None = None) -> InputError:
        line = self.text.count("\n", 0, self.start if offset is None else offset) + 1
        return InputError(f"{self.path}, line {line}: ", problem)

    def unexpected(self, wanted: str) -> InputError:
        if self.word is None:
            return self.error(f"The file ends where {wanted} should come. Was it cut short?")
        return self.error(f"Expected {wanted}, not {self.word[:40]!r}. Correct the BIF file.")

    def skip(self, keyword: str) -> bool:
        """Pass the next word if it is this keyword or mark, and say whether it was."""
        found = self.word is not None and not self.quoted and self.word.lower() == keyword
        if found:
            self._advance()
        return found

    def expect(self, keyword: str) -> None:
        if not self.skip(keyword):
            raise self.unexpected(repr(keyword))

    def name(self, wanted: str = "a name") -> str:
        word = self.word
        if word is None or (word in (*MARKS, '"') and not self.quoted):
            raise self.unexpected(wanted)
        self._advance()
        return word

    def names_until(self, closing: str, count: int | None = None) -> list[str]:
        """The words up to `closing`, with or without commas between them.

        If they are more than the `count` expected, the words between two commas are one name.
        """
        phrases: list[list[str]] = [[]]
        while not self.skip(closing):
            phrases[-1].append(self.name(f"a value or {closing!r}"))
            phrases += [[]] * self.skip(",")
        names = [" ".join(phrase) for phrase in phrases if phrase]
        return names if len(names) == count else [word for phrase in phrases for word in phrase]

    def skip_property(self) -> bool:
        """Pass a `property ...;` line, which holds free text."""
        if not self.skip("property"):
            return False
        while not self.skip(";"):
            if self.word is None:
                raise self.unexpected("';'")
            self._advance()
        return True

    def _advance(self) -> None:
        found = _TOKEN.match(self.text, self.end)
        assert found  # every part of the pattern is optional
        self.quoted = found["quoted"] is not None
        self.word = found["quoted"][1:-1].replace('\\"', '"') if self.quoted else found["plain"]
        if self.word is not None:
            self.start, self.end = found.end() - len(self.word), found.end()


def _read(path: str | Path) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Unpack it, or save it as UTF-8.") from None
    if len(text) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES:,} bytes for a BIF file.")
    return text
