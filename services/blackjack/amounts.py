"""Money for people: minor units written as the currency's own. No float ever holds it."""

# ISO 4217's exceptions. Any other code, known or not, is taken to have two decimals.
_CODES_BY_DECIMALS = {
    0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW",
}
_DECIMALS = {code: count for count, codes in _CODES_BY_DECIMALS.items() for code in codes.split()}


def decimals_of(currency: str) -> int:
    return _DECIMALS.get(currency, 2)


def format_amount(minor_units: int, currency: str, *, signed: bool = False) -> str:
    """As in `-1234.50`, which a spreadsheet reads as a number. `signed` marks a gain with +."""
    decimals = decimals_of(currency)
    whole, fraction = divmod(abs(minor_units), 10**decimals)
    sign = "-" if minor_units < 0 else "+" if signed and minor_units else ""
    return f"{sign}{whole}.{fraction:0{decimals}}" if decimals else f"{sign}{whole}"


def format_money(minor_units: int, currency: str, *, signed: bool = False) -> str:
    """As in `12.50 EUR`."""
    return f"{format_amount(minor_units, currency, signed=signed)} {currency}"
