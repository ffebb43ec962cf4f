"""The flag of the commands that add money up, whose sums are wrong if rounds are missing."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click

from blackjack.audit.checks import Checks

allow_gaps_option = click.option(
    "--allow-gaps",
    is_flag=True,
    help="Use the rounds that are there, though others may be missing from the period.",
)


def gaps_option(command: Callable[..., None]) -> Callable[..., None]:
    """Make `checks` fail a gap in the period, unless --allow-gaps is given.

    It goes below `check_options`.
    """

    @allow_gaps_option
    @functools.wraps(command)
    def with_gaps(checks: Checks, allow_gaps: bool, **rest: Any) -> None:
        if allow_gaps and checks.strict:
            raise click.UsageError("Give --strict or --allow-gaps, but not both.")
        command(checks=replace(checks, needs_whole_period=not allow_gaps), **rest)

    return with_gaps
