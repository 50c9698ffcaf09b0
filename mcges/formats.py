"""Figures as a reader sees them. One that could not be computed is a dash."""

ABSENT = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"


def fixed(value: float | None, digits: int = 3) -> str:
    return ABSENT if value is None else f"{value:z,.{digits}f}".replace("-", MINUS)


def signed(value: float | None, digits: int = 3) -> str:
    is_positive = value is not None and round(value, digits) > 0
    return ("+" if is_positive else "") + fixed(value, digits)


def short(value: float) -> str:
    """A count as a whole number, and anything else to three decimals at most."""
    return fixed(value).rstrip("0").rstrip(".")


def p_value(p: float | None) -> str:
    return "< 0.001" if p is not None and p < 0.001 else fixed(p)


def p_clause(p: float) -> str:
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"


def share(part: float) -> str:
    """A percentage that is never rounded to none or to all."""
    percent = round(100 * part)
    return f"{min(max(percent, 1), 99) if 0 < part < 1 else percent}%"
