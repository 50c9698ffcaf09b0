"""How large a user's table may be. Each limit lies well above what people bring."""

from mcges.errors import InputError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 200_000_000
MAX_VALUES = 10_000  # of one nominal column
MAX_CLASSES = 1_000
MAX_BYTES = 4 * 2**30  # once unpacked
MAX_WORKBOOK_BYTES = 2**30  # once unpacked; a workbook's texts are all held in memory
MAX_LINE_LENGTH = 2**22
MAX_EMPTY_ROWS = 2_000_000  # one after another; a spreadsheet may save all its 1,048,576


def check_columns(source: str, columns: int) -> None:
    """Refuse a table with more than `MAX_COLUMNS` columns."""
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{source} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save a copy with the columns that you need."
        )


def check_rows(source: str, rows: int, columns: int) -> None:
    """Refuse a table with more than `MAX_ROWS` rows, or `MAX_CELLS` cells."""
    if rows > MAX_ROWS:
        excess = f"{MAX_ROWS:,} rows"
    elif rows * columns > MAX_CELLS:
        excess = f"{MAX_CELLS:,} cells"
    else:
        return
    raise InputError(f"{source} is over the limit of {excess}. Learn from a sample of its rows.")


def check_gap(source: str, empty_rows: int) -> None:
    """Refuse more than `MAX_EMPTY_ROWS` empty rows one after another."""
    if empty_rows > MAX_EMPTY_ROWS:
        raise InputError(
            f"{source} is over the limit of {MAX_EMPTY_ROWS:,} empty rows in a run. Delete them."
        )


def check_bytes(source: str, size: int, limit: int) -> None:
    """Refuse a table whose unpacked size, in bytes, is over `limit`."""
    if size > limit:
        raise InputError(
            f"{source} is over the limit of {limit / 2**30:g} GB, counted unpacked. "
            "Save a sample of its rows as CSV."
        )
