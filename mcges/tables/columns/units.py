"""What may stand beside a number: a currency, or a unit of measure."""

import re

# Codes that are also words, such as ALL, TOP and CUP, are left out.
_CODES = (
    "AED|ARS|AUD|BDT|BGN|BHD|BRL|BYN|CAD|CHF|CLP|CNY|COP|CRC|CZK|DKK|DOP|DZD|EGP|ETB|EUR|GBP|GHS|"
    "GTQ|HKD|HRK|HUF|IDR|ILS|INR|IQD|IRR|ISK|JOD|JPY|KES|KRW|KWD|KZT|LKR|MXN|MYR|NGN|NOK|NPR|NZD|"
    "OMR|PEN|PHP|PKR|PLN|QAR|RMB|RON|RSD|RUB|SAR|SEK|SGD|THB|TND|TRY|TWD|TZS|UAH|UGX|USD|UYU|VND|"
    "XAF|XOF|ZAR"
)
_SIGN = "[$\xa2-\xa5\u058f\u09f3\u0e3f\u17db\u20a0-\u20c0]"
_CYRILLIC = "\u0440\u0443\u0431|\u0433\u0440\u043d|\u043b\u0432"  # roubles, hryvnias, leva
_LOCAL = f"(?:[kK]r|S?Fr|Rs|Rp|K[sS]h|S/|{_CYRILLIC})\\.?|zł|Kč|Ft|lei|TL|円|元|원"
_WORDS = "usd|gbp|chf|[eE]ur(?:os?)?"
CURRENCY = f"{_CODES}|\\$(?:US|CA|AU)\\b|(?:[A-Z]{{1,3}} ?|Mex)?{_SIGN}|{_LOCAL}|{_WORDS}"

# Any other unit or currency is read only on request: 12.5 kg, MWK 1,200, R 12,50, RM12.50.
_NUMBER = r"[+-]?\d[\d.,]*( \d{3}[\d.,]*)*"
WITH_UNIT = (
    rf"{_NUMBER} ?[\pL°‰][\pL°/²³.]{{0,9}}|(?-i:[A-Z]{{3}}) {_NUMBER}"
    rf"|\pL(\pL{{0,2}}\.? |\pL\.?){_NUMBER}[.,]\d\d"
)
UNIT = re.compile(r"^[^\W\d]+\.?|[^\d\s.,+-].*$(?<!\d)")

_SPELLINGS = {"€": "EUR", "£": "GBP", "₹": "INR", "R$": "BRL", "zł": "PLN", "Kč": "CZK"}
_SPELLINGS |= {"US$": "USD", "$US": "USD", "CA$": "CAD", "C$": "CAD", "AU$": "AUD", "A$": "AUD"}
_SPELLINGS |= {"NZ$": "NZD", "S$": "SGD", "HK$": "HKD", "MX$": "MXN", "₺": "TRY", "TL": "TRY"}
_DOLLARS = ("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN")


def currency_named(parts: list[str]) -> str:
    """One name for `US$`, `US $`, `USD` and the two parts of `$12 USD`."""
    name = max(parts, key=len, default="").replace(" ", "").removesuffix(".")
    code = name[:3].upper()
    return code if code in _CODES.split("|") else _SPELLINGS.get(name, name)


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(CURRENCY, unit))


def may_be_same(unit: str, other: str) -> bool:
    return unit.casefold() == other.casefold() or any({unit, other} == {"$", d} for d in _DOLLARS)
