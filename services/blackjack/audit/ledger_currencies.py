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
UNITS = re.compile(rf"^(?:{_UNIT})|(?:{_UNIT})$")  # A unit stands before or after an amount.

_WORD = "(?:currency|ccy|curr|cur)"
COLUMN = re.compile(
    rf"(?:(?:debit|credit|amount|bet|transaction|txn|tx|iso)[_.-]?)?{_WORD}"
    r"(?:[_.-]?(?:code|iso|iso_code|symbol))?"
)
# A column such as account_currency need not give the bet's currency.
DOUBTFUL_COLUMN = re.compile("currency|ccy")

_COINS = "BTC XBT BCH ETH LTC XRP SOL TRX BNB DOGE USDT USDC"
# These are also words, so they count as codes only in capitals.
_ALSO_WORDS = "ALL BAM BOB COP CUP GEL MAD MOP PEN RON RUB SOS TOP TRY"
_NOT_CURRENCIES = "CSV UTC GMT CET CEST"
_NAMES = {  # A name that maps to itself fits no bet, since it is no code.
    "us dollar": "USD",
    "dollar": "$",
    "euro": "€",
    "pound": "£",
    "sterling": "£",
    "yen": "¥",
    "yuan": "¥",
    "swiss franc": "CHF",
    "bitcoin": "BTC",
    **{name: name for name in ("franc", "krona", "kronor", "krone", "kroner", "lira", "peso")},
    **{name: name for name in ("reais", "rouble", "ruble", "rupee", "zloty")},
}
_NAME = re.compile(rf"\b({'|'.join(_NAMES)})s?\b")
_WORD_OR_SIGN = re.compile(rf"(?!ALL\s+\w)(?<![A-Za-z])[A-Za-z]+|[{''.join(_SIGNS)}]")
_ANNOUNCED = re.compile(r"(?i:currency\s*[:=,;|\t]\W*(\w+))|\b(?i:in)\s+([A-Z]{3,5})\b")


def hints_in(text: str) -> set[str]:
    """Return the currencies that a title seems to name, as "Amounts in dollars" does."""
    announced = {"".join(groups) for groups in _ANNOUNCED.findall(text)}
    return (
        {_NAMES[name] for name in _NAME.findall(text.lower())}
        | {word.upper() for word in _WORD_OR_SIGN.findall(text) if is_a_currency(word)}
        | {word.upper() for word in announced if not _NAME.match(word.lower())}
    ) - set(_NOT_CURRENCIES.split())


def is_a_currency(word: str) -> bool:
    code = word.upper()
    is_code = known_decimals(code) is not None or code in _COINS.split()
    return word in _SIGNS or (is_code and (word == code or code not in _ALSO_WORDS.split()))


def codes_of(name: str) -> set[str]:
    """Return the currencies that a code or a sign may stand for."""
    return set(_SIGNS[name].split()) if name in _SIGNS else {name}


def is_understood(name: str) -> bool:
    """Return whether a name can prove a currency wrong. EURO and 978 can't."""
    return name in _SIGNS or bool(re.fullmatch("[A-Z]{3}", name))
