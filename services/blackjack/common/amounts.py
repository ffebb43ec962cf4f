"""Amounts in minor units, written in their currency's major unit. No float ever holds one."""

from decimal import Decimal

PLAY_CURRENCY = "FUN"  # No wallet funds it. It has no unit but the one that stakes are counted in.

# ISO 4217's codes by their decimals. Old records must read the same for ever, so a code is never
# changed or removed here, even once its currency is withdrawn.
_CODES = {
    0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
    2: """
        AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BMD BND BOB BOV BRL BSD BTN BWP
        BYN BZD CAD CDF CHE CHF CHW CNY COP COU CRC CUC CUP CVE CZK DKK DOP DZD EGP ERN ETB EUR
        FJD FKP GBP GEL GHS GIP GMD GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IRR JMD KES KGS KHR
        KPW KYD KZT LAK LBP LKR LRD LSL MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MXV MYR
        MZN NAD NGN NIO NOK NPR NZD PAB PEN PGK PHP PKR PLN QAR RON RSD RUB SAR SBD SCR SDG SEK
        SGD SHP SLE SLL SOS SRD SSP STN SVC SYP SZL THB TJS TMT TOP TRY TTD TWD TZS UAH USD USN
        UYU UZS VED VES WST XAD XCD XCG YER ZAR ZMW ZWG ZWL
    """,
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW",
}
_DECIMALS = {code: decimals for decimals, codes in _CODES.items() for code in codes.split()}


def known_decimals(currency: str) -> int | None:
    """Return None for a code that ISO 4217 lacks (BTC) or gives no decimals (XAU)."""
    return _DECIMALS.get(currency)


def decimals_of(currency: str) -> int:
    """A currency whose decimals are unknown stays in minor units, and is never guessed at."""
    return _DECIMALS.get(currency, 0)


def unit_of(currency: str) -> str:
    """Name the unit that `format_amount` counts in."""
    is_known = currency in _DECIMALS or currency == PLAY_CURRENCY
    return currency if is_known else f"{currency} minor units"


def major_units(minor_units: int, currency: str) -> Decimal:
    """Return an amount for a spreadsheet, such as `-1234.50`. It is exact at any size."""
    return Decimal(f"{minor_units}e-{decimals_of(currency)}")


def format_amount(minor_units: int, currency: str, *, signed: bool = False) -> str:
    """Write an amount for people, such as `-1,234.50`. `signed` marks a gain with +."""
    return f"{major_units(minor_units, currency):{'+' if signed and minor_units else ''},f}"


def format_money(minor_units: int, currency: str, *, signed: bool = False) -> str:
    """Write an amount with its unit, such as `12.50 EUR`."""
    return f"{format_amount(minor_units, currency, signed=signed)} {unit_of(currency)}"
