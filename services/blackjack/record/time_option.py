"""A month, a day or a time, as a flag gives it."""

from datetime import UTC, tzinfo

import click

from blackjack.record.period import span_of


def span_named(text: str, zone: tzinfo = UTC) -> tuple[int, int]:
    try:
        return span_of(text, zone)
    except ValueError:
        raise click.BadParameter(
            f"{text!r} is not a month (2026-03), a day (2026-03-01) or a time (2026-03-01T20:00)."
        ) from None
