"""A column that says how much each row counts."""

import numpy as np

from mcges.errors import InputError
from mcges.tables.columns.numbers import parse_numbers
from mcges.tables.columns.numeric import NumberReader
from mcges.tables.files.sheet import Cells


def weights_of(cells: Cells, reader: NumberReader, is_used: np.ndarray) -> np.ndarray:
    """A row that is not used may lack its weight."""
    numbers = parse_numbers(cells.calculated())
    list(reader.read([numbers]))  # settles their values
    weights = cells.per_row(numbers.values, np.nan)
    if (faulty := is_used & ~(weights >= 0)).any():
        place = f"{cells.sheet.source}, {cells.sheet.row_word} {cells.lines[faulty.argmax()]}"
        raise InputError(
            f"{place}, column {cells.name!r}: the weight is missing or negative. "
            "Give every row a weight of 0 or more."
        )
    return weights
