"""Money for people: minor units written as the currency's own. No float ever holds it."""

from iso4217 import Currency

_DECIMALS = {each.code: each.exponent for each in Currency if each.exponent is not None}


def decimals_of(currency: str) -> int:
    """A code that ISO 4217 gives no decimals is never guessed at: it stays in minor units."""
    return _DECIMALS.get(currency, 0)


def unit_of(currency: str) -> str:
    """What `format_amount` counts in."""
    return currency if currency in _DECIMALS else f"{currency} minor units"


def format_amount(minor_units: int, currency: str, *, signed: bool = False) -> str:
    """As in `-1234.50`, which a spreadsheet reads as a number. `signed` marks a gain with +."""
    decimals = decimals_of(currency)
    whole, fraction = divmod(abs(minor_units), 10**decimals)
    sign = "-" if minor_units < 0 else "+" if signed and minor_units else ""
    return f"{sign}{whole}.{fraction:0{decimals}}" if decimals else f"{sign}{whole}"


def format_money(minor_units: int, currency: str, *, signed: bool = False) -> str:
    """As in `12.50 EUR`."""
    return f"{format_amount(minor_units, currency, signed=signed)} {unit_of(currency)}"
