"""The whole query: a chain of steps, each of which reads the one before, row for row."""

from collections.abc import Sequence

from mcges.errors import InputError, Option
from mcges.model.base import Model
from mcges.model.export.decision import Decision
from mcges.model.export.names import kept_apart
from mcges.model.export.sql.answer import Answer
from mcges.model.export.sql.dialects import Dialect
from mcges.model.export.sql.reading import reading_steps
from mcges.model.export.sql.scores import Scores
from mcges.model.export.sql.syntax import NEW_LINE, comments, indented, select
from mcges.model.export.sql.translation import dialect_named
from mcges.model.export.sums import too_large
from mcges.model.export.units import unit_notes
from mcges.tables.encoding.column import Column
from mcges.wording import listed, shown


def to_sql(
    model: Model, decision: Decision, dialect: str, table: str, ids: Sequence[str] = ()
) -> tuple[str, list[str]]:
    """One SELECT from `table`, and what its user should know. The columns `ids` are copied."""
    spelling = dialect_named(dialect)
    query = Query(model, decision, spelling, table, ids)
    outputs = {"prediction": query.answer.prediction()}
    titles = (spelling.name(f"p_{label}") for label in model.schema.labels)
    outputs |= zip(titles, query.answer.chances, strict=True)
    copied = dict(zip(map(spelling.name, ids), query.copies, strict=True))
    text = query.ending_in(select(copied | outputs, query.last))
    notes = [
        *spelling.notes,
        *unit_notes(query.columns),
        *_loading_notes(query.columns, spelling.title),
    ]
    notes += query.scores.summing_out.notes(model.schema, "NULL")
    about = f"Predicts {model.target}: {decision.in_words(model)}."
    head = comments(about, f"Written by mcges for {spelling.title}.", *notes)
    return "\n".join([*head, text, ""]), notes


class Query:
    """The steps up to the probabilities. The `last` also has the columns `ids`, as `copies`."""

    def __init__(
        self, model: Model, decision: Decision, dialect: Dialect, table: str, ids: Sequence[str]
    ) -> None:
        self._dialect, self._table, self._ids = dialect, dialect.table(table), ids
        self.scores = Scores(model, dialect, self._table)
        self.answer = Answer(model, decision, dialect, self.scores)
        readings = list(self.scores.readings.values())
        self.columns = [reading.column for reading in readings]
        _check_names(model, [column.name for column in self.columns], ids, dialect)
        dialect.check(self.columns, [f"p_{label}" for label in model.schema.labels])
        room = dialect.most_columns - len(ids)
        self._steps = [*reading_steps(readings, room), *self.answer.steps()]
        if max(len(step.columns) for step in self._steps) > room:
            raise too_large("SQL", "columns", dialect.most_columns)
        if len(self._steps) > dialect.most_steps:
            raise too_large("SQL", "steps", dialect.most_steps)
        self.copies = [f"id_{at + 1}" for at in range(len(ids))]
        titles = [table.strip('"'), *(step.title for step in self._steps)]
        self._titles = kept_apart(titles, str.casefold)[1:]  # so that none hides the table
        self.last = self._titles[-1]

    def ending_in(self, last: str, first: Sequence[str] = ()) -> str:
        """The whole statement. `first` are further parts of its WITH."""
        originals = (f"given.{self._dialect.name(id)}" for id in self._ids)
        copied = dict(zip(self.copies, originals, strict=True))
        if counter := self._dialect.counter:
            copied, last = (
                copied | {"row_order": counter},
                f"{last}{NEW_LINE}ORDER BY {self.last}.row_order",
            )
        parts, source = list(first), f"{self._table} AS given"
        for title, step in zip(self._titles, self._steps, strict=True):
            query = select(copied | step.columns or {"unused": "0"}, source)
            lines = filter(None, [*comments(step.purpose), query, self._dialect.fence])
            parts.append(f"{title} AS ({NEW_LINE}{indented(NEW_LINE.join(lines))}{NEW_LINE})")
            copied, source = {copy: copy for copy in copied}, title
        whole = f"WITH {f',{NEW_LINE}'.join(parts)}{NEW_LINE}{last}"
        return self._dialect.finished(whole.replace(NEW_LINE, "\n"))


def _check_names(
    model: Model, features: Sequence[str], ids: Sequence[str], dialect: Dialect
) -> None:
    outputs = ["prediction", *(f"p_{label}" for label in model.schema.labels)]
    for text in (*features, *outputs, *ids):
        if not text or "\0" in text:
            raise InputError(f"SQL cannot name a column '{shown(text)}'. Rename it.")
    if taken := set(ids) & set(outputs):
        raise InputError(Option("id", taken.pop()), " names a column that the query itself gives.")
    seen: dict[bytes, str] = {}
    for text in features:
        if (twin := seen.setdefault(dialect.key_of_name(text), text)) != text:
            raise InputError(
                f"This database cannot tell the columns {twin!r} and {text!r} apart. "
                "Rename one, and fit again."
            )


def _loading_notes(columns: Sequence[Column], database: str) -> list[str]:
    """What a loader may turn into another valid value, which no query can see."""
    risks = {"may swap the day, month or year of": [c for c in columns if c.notation.date_order]}
    if "MySQL" in database:
        risks["stores 0 for a blank in"] = [c for c in columns if c.is_numeric and c.has_missing]
    return [
        f"A loader {risk} {listed(shown(c.name) for c in found)}. Load such a column as text."
        for risk, found in risks.items()
        if found
    ]
