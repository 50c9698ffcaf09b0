"""What every format is read into: named columns of text, a batch of rows at a time."""

import codecs
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mcges.errors import InputError

Kind = Literal["numeric", "nominal"]
MISSING = ("", "?")
AMBIGUOUS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # a little over one, or over a thousand?


@dataclass(frozen=True)
class FileOptions:
    """How a file was saved. What is left as None is worked out from the file."""

    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    header: bool = True
    na: Sequence[str] = ()  # what stands for a missing cell, beside a blank and ?

    def __post_init__(self) -> None:
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except (LookupError, ValueError):
            raise InputError(
                f"Unknown encoding {self.encoding!r}. Usual ones are utf-8, cp1252 and utf-16."
            ) from None
        named = {"tab": "\t", "\\t": "\t", "space": " "}.get((self.separator or "").lower())
        object.__setattr__(self, "separator", named or self.separator)
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(
                f"The separator must be one character, such as ';', not {self.separator!r}."
            )
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")


@dataclass(frozen=True)
class Batch:
    """Some rows: an array of text for each column, null where a cell is missing."""

    columns: list[pa.Array]
    lines: np.ndarray  # where each row stands in the file, from 1


@dataclass(frozen=True)
class Sheet:
    """An open table. `names` has "" for a column without a name."""

    source: str
    names: list[str]
    batches: Iterator[Batch]
    row_word: str = "row"
    separator: str | None = None
    declared: Mapping[str, Kind] = field(default_factory=dict)  # the types that the format states


@dataclass(frozen=True)
class Cells:
    """One column, as its distinct texts and each row's index among them (-1 if missing)."""

    name: str
    texts: pa.Array
    codes: np.ndarray
    sheet: Sheet
    lines: np.ndarray

    @classmethod
    def of(cls, sheet: Sheet, batch: Batch, position: int) -> "Cells":
        encoded = pc.dictionary_encode(batch.columns[position])
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        codes = encoded.indices.fill_null(-1).to_numpy()
        return cls(sheet.names[position], encoded.dictionary, codes, sheet, batch.lines)

    @property
    def counts(self) -> np.ndarray:
        """The number of rows that hold each text."""
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def per_row(self, per_text: np.ndarray, missing: object) -> np.ndarray:
        return np.append(per_text, np.array([missing], per_text.dtype))[self.codes]

    def first(self, chosen: np.ndarray) -> tuple[str, str]:
        """The place and the text of the first cell whose text is among the chosen."""
        row = int(self.per_row(chosen, False).argmax())
        place = f"{self.sheet.source}, {self.sheet.row_word} {self.lines[row]}"
        text = self.texts[self.codes[row]].as_py()
        return f"{place}, column {self.name!r}", text if len(text) <= 60 else f"{text[:60]}..."


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Which texts match a regular expression whole, in any letter case."""
    found = pc.match_substring_regex(texts, f"^(?:{pattern})$", ignore_case=True)
    return found.fill_null(False).to_numpy(zero_copy_only=False)


def tidy(text: str) -> str:
    """Text without the differences that cannot be seen."""
    text = text.replace("\r\n", "\n").replace("\xa0", " ").replace("\ufeff", "")
    return unicodedata.normalize("NFC", text).strip().strip("\0")


def tidy_all(texts: pa.Array) -> pa.Array:
    """`tidy` for an array, with null for a missing cell."""
    texts = pc.ascii_trim_whitespace(texts)
    unusual = pc.invert(pc.ascii_is_printable(texts)).fill_null(False)
    if unusual.true_count:
        found = pc.dictionary_encode(texts.filter(unusual))
        tidied = pa.array([tidy(text) for text in found.dictionary.to_pylist()], texts.type)
        texts = pc.replace_with_mask(texts, unusual, tidied.take(found.indices))
    missing = pc.or_(*(pc.equal(texts, mark) for mark in MISSING))
    return pc.if_else(missing, None, texts) if missing.true_count else texts


def batch_rows(width: int) -> int:
    """Enough rows to spread the cost of each column, few enough to bound memory."""
    width = max(width, 1)
    return min(max(400_000 // width, 2_000), 4_000_000 // width, 100_000)
