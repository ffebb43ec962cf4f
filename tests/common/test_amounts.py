import pytest

from blackjack.common.amounts import format_money, major_units


@pytest.mark.parametrize(
    ("minor_units", "currency", "written"),
    [
        (1250, "EUR", "12.50 EUR"),
        (-5, "EUR", "-0.05 EUR"),
        (0, "EUR", "0.00 EUR"),
        (1250, "JPY", "1,250 JPY"),
        (-1250, "KWD", "-1.250 KWD"),
        (1250, "BGN", "12.50 BGN"),  # Withdrawn, but old records still hold it.
        (1250, "HRK", "12.50 HRK"),
        (1250, "CHIPS", "1,250 CHIPS minor units"),
        (1250, "FUN", "1,250 FUN"),
        (100_000, "BTC", "100,000 BTC minor units"),
        (7, "XAU", "7 XAU minor units"),
        (2**53 - 1, "EUR", "90,071,992,547,409.91 EUR"),
        (10**32 + 1, "EUR", "1" + ",000" * 10 + ".01 EUR"),
    ],
)
def test_money_is_written_in_the_currencys_own_units(minor_units, currency, written):
    assert format_money(minor_units, currency) == written


def test_only_a_gain_gets_a_plus():
    written = [format_money(amount, "EUR", signed=True) for amount in (1, 0, -1)]
    assert written == ["+0.01 EUR", "0.00 EUR", "-0.01 EUR"]


def test_a_spreadsheet_gets_no_separators():
    written = [str(major_units(amount, "EUR")) for amount in (-123_456_700, 0, 1)]
    assert written == ["-1234567.00", "0.00", "0.01"]
    assert str(major_units(5_000_000, "JPY")) == "5000000"
