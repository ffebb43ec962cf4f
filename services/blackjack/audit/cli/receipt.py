"""blackjack audit receipt"""

import sys
from typing import TYPE_CHECKING

import click

from blackjack.audit.cli.options import record_argument, table_option
from blackjack.audit.cli.output import output_to
from blackjack.audit.cli.signed_log import log_option
from blackjack.common.errors import CannotRun
from blackjack.common.wording import printable
from blackjack.notary.signed_log.options import witness_key_option
from blackjack.record.source import EventSource

if TYPE_CHECKING:
    from blackjack_contracts.receipts.cosignatures import WitnessKey


@click.command("receipt", short_help="Print one player's receipt for one round.")
@log_option(required=True)
@witness_key_option()
@table_option
@click.option(
    "--round",
    "round_",
    metavar="NUMBER|ID",
    help="The round's number or id.  [default: the player's latest that ended]",
)
@click.option("--player", required=True, metavar="ID", help="The player whose receipt you want.")
@record_argument
def command(
    record: EventSource,
    log: str,
    table: str | None,
    round_: str | None,
    player: str,
    witness_keys: "tuple[WitnessKey, ...]",
) -> None:
    """Print one player's receipt for one round.

    A receipt proves that player's bet, cards and payout against the signed log. It shows nothing
    about other players. Anyone can check it with 'blackjack audit verify-receipt'.

    FILE is the record, or an export that holds the round. The exit status is 1 if the signed log
    and the record disagree about the round.

    \b
    Example:
      blackjack audit receipt events.jsonl --log log/ --table roma --round 7 --player p7
    """
    from blackjack.notary.signed_log.reader import SignedLog
    from blackjack.notary.signed_log.receipts import make_receipt
    from blackjack.record.search import Wanted, find_round  # Slow to import.
    from blackjack_contracts.receipts import NotCosigned, NotProven
    from blackjack_contracts.versions import UpgradeNeeded

    try:
        signed = SignedLog(log)
        found = find_round(record.lines(), Wanted(table, round_, player))
        receipt = make_receipt(found.extract(), player, signed, witness_keys)
    except NotCosigned as error:
        raise CannotRun(f"No receipt was made, because {error}. Try again later.") from None
    except NotProven as error:
        click.echo(f"FAULT in the signed log: {printable(str(error))}.", err=True)
        sys.exit(1)
    except UpgradeNeeded as error:
        raise CannotRun(str(error)) from None
    with output_to("-", record) as out:
        out.write(receipt.decode())
