"""What a format can tell of the cells that it is given."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    """By default every cell is a text, as in a file."""

    has_nulls: bool = False
    has_types: bool = False
    """Whether a cell may be stored as a number, a Boolean or a date, and the format can ask."""
    stores_numbers: bool = False
    """Whether a numeric column is sure to be stored as numbers."""
    is_fed_by_pandas: bool = False
    """Whether a cell may be what pandas made of a word such as NA: NULL, or the text nan."""
