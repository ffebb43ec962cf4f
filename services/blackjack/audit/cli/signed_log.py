"""The flags that name the signed log."""

import functools
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click

from blackjack.common.cli.flags import refuse_given
from blackjack.notary.signed_log.options import key_option, witness_key_option
from blackjack.record.period import span_named

if TYPE_CHECKING:
    from blackjack.audit.log_check.coverage import Scope
    from blackjack_contracts.receipts.cosignatures import WitnessKey
    from blackjack_contracts.receipts.notes import VerifierKey

_Command = Callable[..., None]


def _time(_: click.Context, __: click.Parameter, text: str | None) -> int | None:
    return None if text is None else span_named(text)[1]


log_option = functools.partial(
    click.option, "--log", metavar="DIR|URL", help="The folder or URL of the signed log."
)


def log_check_options(command: _Command) -> _Command:
    """Add the flags that check a record against the signed log, and pass on `log_check`."""

    @log_option(help="Also check the record against the signed log in this folder, or at this URL.")
    @key_option()
    @witness_key_option()
    @click.option(
        "--checkpoint",
        metavar="OLD",
        help="A checkpoint that you kept earlier. The log must have grown from it.",
    )
    @click.option(
        "--as-of",
        metavar="WHEN",
        callback=_time,
        help="When the export was made, in UTC. Give this if it is older than the log.",
    )
    @click.option(
        "--log-scope",
        type=click.Choice(["all", "tables", "rounds"]),
        help="What the record must hold: every round in the log (all), every logged round of its "
        "own tables (tables), or nothing beyond its own rounds (rounds).  [default: all]",
    )
    @functools.wraps(command)
    def with_log_check(
        log: str | None,
        log_key: "VerifierKey | None",
        witness_keys: "tuple[WitnessKey, ...]",
        checkpoint: str | None,
        as_of: int | None,
        log_scope: "Scope | None",
        **rest: Any,
    ) -> None:
        given = (log, log_key, witness_keys or None, checkpoint, as_of, log_scope)
        if all(each is None for each in given):
            return command(log_check=None, **rest)
        if not (log and log_key):
            raise click.UsageError("To check the record against the log, give --log and --log-key.")
        if log_scope == "rounds":
            refuse_given(["as_of"], "with --log-scope rounds, which asks for no other round")
        elif rest.get("follow"):
            refuse_given(["as_of", "log_scope"], "with --follow, which checks the rounds it reads")
        from blackjack.audit.log_check.check import LogCheck  # Slow to import.

        with TemporaryDirectory() as folder:
            listing = Path(folder, "log")
            log_check = LogCheck(log, log_key, listing, log_scope or "all", as_of, witness_keys)
            log_check.read(checkpoint)
            return command(log_check=log_check, **rest)

    return with_log_check
