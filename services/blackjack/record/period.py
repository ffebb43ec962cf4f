"""A period of time, and the time zone in which people read it."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

import click

_LAST_TIME = 253_402_128_000_000  # The calendar ends with 9999, and a forged time need not.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


@dataclass(frozen=True, slots=True)
class Period:
    """It runs from `start` to before `end`, in milliseconds since 1970. None means no bound."""

    start: int | None = None
    end: int | None = None
    zone: tzinfo = UTC

    def __contains__(self, time: int) -> bool:
        return (self.start is None or self.start <= time) and (self.end is None or time < self.end)

    def __str__(self) -> str:
        bounds = (("from", self.start), ("to before", self.end))
        said = [f"{word} {self.show(time)}" for word, time in bounds if time is not None]
        return f"{' '.join(said) or 'the whole record'} ({self.zone})"

    def local(self, time: int) -> datetime:
        return (_EPOCH + min(time, _LAST_TIME) * _MILLISECOND).astimezone(self.zone)

    def show(self, time: int) -> str:
        """The time as people read it, such as 2026-03-01 13:00:05."""
        return f"{self.local(time):%Y-%m-%d} {self.time_of_day(time)}"

    def time_of_day(self, time: int, *, milliseconds: bool = False) -> str:
        """13:00:05, or 02:30:00+01:00 in the hour that comes twice when the clocks go back."""
        moment = self.local(time)
        comes_twice = moment.utcoffset() != moment.replace(fold=1 - moment.fold).utcoffset()
        shown = moment if comes_twice else moment.replace(tzinfo=None)
        return shown.isoformat(timespec="milliseconds" if milliseconds else "seconds")[11:]

    def iso(self, time: int) -> str:
        """The time as programs read it, such as 2026-03-01T13:00:05.000+01:00."""
        return self.local(time).isoformat(timespec="milliseconds")


def span_of(text: str, zone: tzinfo) -> tuple[int, int]:
    """The start and end of a month (2026-03), a day, or an instant. Raises ValueError."""
    try:
        if re.fullmatch(r"\d{4}-\d\d", text):
            start = datetime.fromisoformat(text + "-01")
            end = (start + timedelta(days=31)).replace(day=1)
        elif re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            start = datetime.fromisoformat(text)
            end = start + timedelta(days=1)
        elif re.match(r"\d{4}-\d\d-\d\d[Tt ]", text):
            start = end = datetime.fromisoformat(text.upper())
        else:
            raise ValueError(text)
    except OverflowError:
        raise ValueError(text) from None
    if start.year < 1970 or end.year > 9998:
        raise ValueError(text)
    return _milliseconds(start, zone), _milliseconds(end, zone)


def time_of(iso: str) -> int:
    """The reverse of `Period.iso`."""
    return _milliseconds(datetime.fromisoformat(iso), UTC)


def _milliseconds(moment: datetime, zone: tzinfo) -> int:
    return (moment.replace(tzinfo=moment.tzinfo or zone) - _EPOCH) // _MILLISECOND


def span_named(text: str, zone: tzinfo = UTC) -> tuple[int, int]:
    """As `span_of`, for the value of a command-line flag."""
    try:
        return span_of(text, zone)
    except ValueError:
        raise click.BadParameter(
            f"{text!r} is not a month (2026-03), a day (2026-03-01) or a time (2026-03-01T20:00)."
        ) from None
