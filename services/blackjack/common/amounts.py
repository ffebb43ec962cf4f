"""Money: minor units written as the currency's own. No float ever holds it."""

from decimal import Decimal

from iso4217 import Currency

_DECIMALS = {each.code: each.exponent for each in Currency if each.exponent is not None}


def decimals_of(currency: str) -> int:
    """A code that ISO 4217 gives no decimals is never guessed at: it stays in minor units."""
    return _DECIMALS.get(currency, 0)


def unit_of(currency: str) -> str:
    """What `format_amount` counts in."""
    return currency if currency in _DECIMALS else f"{currency} minor units"


def major_units(minor_units: int, currency: str) -> Decimal:
    """For a spreadsheet: `-1234.50`, exact at any size."""
    return Decimal(f"{minor_units}e-{decimals_of(currency)}")


def format_amount(minor_units: int, currency: str, *, signed: bool = False) -> str:
    """For people: `-1,234.50`. `signed` marks a gain with +."""
    return f"{major_units(minor_units, currency):{'+' if signed and minor_units else ''},f}"


def format_money(minor_units: int, currency: str, *, signed: bool = False) -> str:
    """As in `12.50 EUR`."""
    return f"{format_amount(minor_units, currency, signed=signed)} {unit_of(currency)}"
