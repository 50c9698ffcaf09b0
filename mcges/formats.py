"""Figures as a reader sees them. One that could not be computed is a dash."""

import json
import math
from typing import TypeGuard

ABSENT = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"


def known(value: float | None) -> TypeGuard[float]:
    return value is not None and not math.isnan(value)


def fixed(value: float | None, digits: int = 3) -> str:
    return ABSENT if not known(value) else f"{value:z,.{digits}f}".replace("-", MINUS)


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


def as_typed(value: object) -> str:
    """A parameter's value as a config would have it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"


def share(part: float) -> str:
    """A percentage that is never rounded to none or to all."""
    percent = round(100 * part)
    return f"{min(max(percent, 1), 99) if 0 < part < 1 else percent}%"


def percent(part: float | None) -> str:
    """A percentage, with decimals only near none and near all."""
    if not known(part):
        return ABSENT
    margin = 100 * min(part, 1 - part)
    if 1e-9 < margin < 0.001:
        return "<0.001%" if part < 0.5 else ">99.999%"
    is_whole = 0.0995 <= part < 0.99 or margin <= 1e-9
    digits = 0 if is_whole else 1 + (margin < 0.1) + (margin < 0.01)
    return f"{100 * part:z.{digits}f}%"


def amount(weight: float) -> str:
    """A number of rows, or their weight."""
    return f"{weight:,.0f}" if weight >= 99.5 else f"{weight:.3g}"


def odds(log_odds: float) -> str:
    """What the odds are multiplied or divided by."""
    factor = math.exp(min(abs(log_odds), 20))
    factor = float(f"{min(factor, 10_000):.2g}") if factor > 100 else factor
    text = f"{factor:,.{2 if factor < 1.995 else 1 if factor < 9.95 else 0}f}"
    text += "+" * (factor == 10_000)
    return "1" if text == "1.00" else ("\N{MULTIPLICATION SIGN}" if log_odds > 0 else "÷") + text
