"""Weka's ARFF."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import arff

from mcges.errors import InputError
from mcges.tables import limits
from mcges.tables.files.layout import Row, in_batches
from mcges.tables.files.sheet import Kind, Sheet, tidy
from mcges.tables.files.text_files import read_lines


def open_arff(path: Path, encoding: str) -> Sheet:
    lines = _ArffLines(path, encoding)
    with lines.reading():
        content = arff.load(lines, return_type=arff.DENSE_GEN)
    names = [tidy(name) for name, _ in content["attributes"]]
    limits.check_columns(str(path), len(names))
    declared: dict[str, Kind] = {
        tidy(name): "nominal" if isinstance(kind, list) else "numeric"
        for name, kind in content["attributes"]
        if kind != "STRING"
    }

    def rows() -> Iterator[Row]:
        with lines.reading():
            for row in content["data"]:
                yield lines.number, ["" if cell is None else str(cell) for cell in row]

    return Sheet(str(path), names, in_batches(rows(), len(names)), "line", declared=declared)


class _ArffLines:
    """Feeds the ARFF reader, and knows the line that it has reached."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path = path
        self.number = 0
        self._lines = read_lines(path, encoding)

    def __iter__(self) -> "_ArffLines":
        return self

    def __next__(self) -> str:
        line = next(self._lines).strip()
        self.number += 1
        if not line.startswith("@"):
            return line
        # The reader wants a space after the keyword, knows no dates, and truncates integers.
        line = re.sub(r"^(@\w+)\s+", r"\1 ", line)
        line = re.sub(
            r"(?i)^(@attribute (?:'[^']*'|\"[^\"]*\"|\S+))\s+date\b.*", r"\1 string", line
        )
        return re.sub(r"(?i)^(@attribute .*\s)integer$", r"\1numeric", line)

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (arff.ArffException, ValueError, IndexError) as error:
            problem = _ARFF_FAULTS.get(type(error), "this is not valid ARFF")
            raise InputError(
                f"{self.path}, line {self.number}: {problem}. Mend the line, or the header."
            ) from None


_ARFF_FAULTS: dict[type, str] = {
    arff.BadDataFormat: "the row does not have one cell for each attribute",
    arff.BadNominalValue: "a value is not among those that its attribute declares",
    arff.BadNumericalValue: "a numeric attribute holds something other than a number",
    arff.BadAttributeName: "the attribute's name is repeated",
    arff.BadAttributeType: "the attribute is not numeric, nominal, a string or a date",
}
