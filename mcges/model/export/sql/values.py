"""SQL that reads a nominal column as one of the model's values."""

from collections import defaultdict
from collections.abc import Iterator

from mcges.model.export.names import kept_apart
from mcges.model.export.spellings import WHOLE_NUMBER, Spellings
from mcges.model.export.sql.dialects import Dialect, case, name, one_of, string
from mcges.tables.encoding.column import UNSEEN, Column
from mcges.wording import shown


class ValueReading:
    """Gives NULL for an unseen value. If `is_summed_out`, that must be told from a doubtful one."""

    def __init__(self, column: Column, dialect: Dialect, is_summed_out: bool) -> None:
        self.column, self.dialect, self.cell = column, dialect, name(column.name)
        names = (shown(text, 60).strip() for text in (*column.state_names, "(unreadable)"))
        *self.labels, self._doubt = kept_apart(names, str.casefold)
        """What the query calls each state."""
        self.is_unseen = f"{self.cell} IS NULL"
        self.is_unreadable = one_of(self.cell, [self._doubt]) if is_summed_out else ""

    def steps(self, raw: str) -> list[str]:
        """Two expressions. The second reads the first under the column's name."""
        spellings, cell, text = Spellings.of(self.column), self.cell, f"CAST({raw} AS TEXT)"
        if spellings.codes and self.dialect.is_text:
            codes = (
                (one_of(text, [f"{n}", f"{n}.0"]), string(c)) for n, c in spellings.codes.items()
            )
            text = case([(self.dialect.is_text.format(x=raw), text), *codes], text)
        if spellings.padded:
            trimmed, lower = f"TRIM({cell})", f"LOWER(TRIM({cell}))"
        elif spellings.exact:
            text, trimmed, lower = f"TRIM({text})", cell, f"LOWER({cell})"
        else:
            text, trimmed, lower = f"LOWER(TRIM({text}))", cell, cell
        branches = [
            *self._branches(cell, spellings.padded),
            *self._branches(trimmed, spellings.exact),
            *self._branches(lower, spellings.lower),
            *[(f"{cell} IS NULL", string(self.labels[-1]))] * self.column.has_missing,
        ]
        if self.is_unreadable:
            branches.append((self._is_doubtful(spellings), string(self._doubt)))
        return [text, case(branches)]

    def _branches(self, cell: str, states: dict[str, int]) -> Iterator[tuple[str, str]]:
        texts = defaultdict(list)
        for text, state in states.items():
            if "\0" not in text:
                texts[state].append(text)
        for state in sorted(texts):
            label = "NULL" if state == UNSEEN else string(self.labels[state])
            yield one_of(cell, texts[state]), label

    def _is_doubtful(self, spellings: Spellings) -> str:
        dialect, doubt = self.dialect, self.dialect.is_unusual
        if spellings.doubts_whole_numbers:
            doubt += f" OR {dialect.has_digit}"
        elif spellings.doubts_digits:
            doubt += f" OR ({dialect.has_digit} AND NOT {dialect.is_whole})"
        return doubt.format(x=self.cell, plain=spellings.plain_signs, whole=WHOLE_NUMBER)
