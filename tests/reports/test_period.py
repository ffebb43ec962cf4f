from zoneinfo import ZoneInfo

import pytest

from blackjack.record.period import Period, span_of, time_of

ROME = Period(zone=ZoneInfo("Europe/Rome"))


@pytest.mark.parametrize(
    ("instant", "shown"),
    [
        ("2026-10-24T23:59:59Z", "2026-10-25 01:59:59"),
        ("2026-10-25T00:30:00Z", "2026-10-25 02:30:00+02:00"),
        ("2026-10-25T01:30:00Z", "2026-10-25 02:30:00+01:00"),
        ("2026-10-25T02:00:00Z", "2026-10-25 03:00:00"),
        ("2026-03-29T01:00:00Z", "2026-03-29 03:00:00"),
    ],
)
def test_only_the_hour_that_comes_twice_shows_its_offset(instant, shown):
    time = time_of(instant)
    assert ROME.show(time) == shown
    assert span_of(shown, ROME.zone) == (time, time)
    assert time_of(ROME.iso(time)) == time


def test_the_offset_follows_the_milliseconds():
    time = time_of("2026-10-25T01:30:00.250Z")
    assert ROME.time_of_day(time, milliseconds=True) == "02:30:00.250+01:00"
