"""What may stand beside a number: a currency, or a unit of measure."""

import re

# Codes that are also words, such as ALL, TOP and CUP, are left out.
_CODES = (
    "AED|ARS|AUD|BDT|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|GHS|HKD|HUF|IDR|ILS|INR|ISK|"
    "JPY|KES|KRW|KWD|LKR|MXN|MYR|NGN|NOK|NZD|PEN|PHP|PKR|PLN|QAR|RMB|RON|RSD|RUB|SAR|SEK|SGD|THB|"
    "TRY|TWD|UAH|USD|VND|ZAR"
)
_SIGN = "[$\xa2-\xa5\u058f\u09f3\u0e3f\u17db\u20a0-\u20c0]"
_LOCAL = "(?:[kK]r|Fr|Rs|Rp|\u0440\u0443\u0431)\\.?|zł|Kč|Ft|lei|円|元"
CURRENCY = f"{_CODES}|\\$(?:US|CA|AU)\\b|(?:[A-Z]{{1,3}} ?|Mex)?{_SIGN}|{_LOCAL}"
WITH_UNIT = r"[+-]?\d[\d.,]* ?[\pL°][\pL°/²³.]{0,9}|(?-i:[A-Z]{3}) [+-]?\d[\d.,]*"

_SPELLINGS = {"€": "EUR", "£": "GBP", "₹": "INR", "R$": "BRL", "zł": "PLN", "Kč": "CZK"}
_SPELLINGS |= {"US$": "USD", "$US": "USD", "CA$": "CAD", "C$": "CAD", "AU$": "AUD", "A$": "AUD"}
_DOLLARS = ("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN")


def currency_named(parts: list[str]) -> str:
    """One name for `US$`, `US $`, `USD` and the two parts of `$12 USD`."""
    name = max(parts, key=len, default="").replace(" ", "").removesuffix(".")
    return name[:3] if name[:3] in _CODES.split("|") else _SPELLINGS.get(name, name)


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(CURRENCY, unit))


def may_be_same(unit: str, other: str) -> bool:
    return unit.casefold() == other.casefold() or any({unit, other} == {"$", d} for d in _DOLLARS)
