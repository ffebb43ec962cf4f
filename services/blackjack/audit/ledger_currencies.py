"""The ways in which a ledger names a currency: by its code, or by a sign that several may share."""

import re

from blackjack.common.amounts import known_decimals

_SIGNS = {
    "€": "EUR",
    "£": "GBP EGP FKP GIP LBP SDG SHP SSP SYP",
    "¥": "JPY CNY",
    "$": """
        USD ARS AUD BBD BMD BND BRL BSD BZD CAD CLP COP CUC CUP CVE DOP FJD GYD HKD JMD KYD LRD
        MOP MXN NAD NIO NZD SBD SGD SRD TOP TTD TWD UYU WST XCD ZWL
    """,
}
_UNIT = rf"[{''.join(_SIGNS)}]|[A-Za-z]{{3,8}}"
UNITS = re.compile(rf"^(?:{_UNIT})|(?:{_UNIT})$")  # Before or after an amount.

_WORD = "(?:currency|ccy|curr|cur)"
COLUMN = re.compile(
    rf"(?:(?:debit|credit|amount|bet|transaction|txn|tx|iso)[_.-]?)?{_WORD}"
    r"(?:[_.-]?(?:code|iso|iso_code|symbol))?"
)
DOUBTFUL_COLUMN = re.compile("currency|ccy")  # As in account_currency, which need not be the bet's.

_IN_A_TITLE = re.compile(r"(?:(?i:\bin|currency)\W{1,3}|\()([A-Z]{3}\b|[€$£¥])")


def named_in_title(line: str) -> set[str]:
    """As in "Amounts in USD", "Currency: USD" or "March (USD)"."""
    names = _IN_A_TITLE.findall(line)
    return {name for name in names if name in _SIGNS or known_decimals(name) is not None}


def codes_of(name: str) -> set[str]:
    """The currencies that a code or a sign may stand for."""
    return set(_SIGNS[name].split()) if name in _SIGNS else {name}


def is_understood(name: str) -> bool:
    """A word such as EURO, or a number such as 978, does not prove that a currency is wrong."""
    return name in _SIGNS or bool(re.fullmatch("[A-Z]{3}", name))
