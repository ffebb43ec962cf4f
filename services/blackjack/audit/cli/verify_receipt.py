"""blackjack audit verify-receipt"""

import sys
from typing import TYPE_CHECKING, BinaryIO

import click

from blackjack.audit.cli.signed_log import key_option
from blackjack.common.errors import CannotRun
from blackjack.common.wording import printable

if TYPE_CHECKING:
    from blackjack_contracts.receipts.notes import VerifierKey


@click.command("verify-receipt", short_help="Check a receipt, with nothing but the log's key.")
@click.argument("file", type=click.File("rb"))
@key_option(required=True)
def command(file: BinaryIO, log_key: "VerifierKey") -> None:
    """Check a receipt's signature, paths, seed, cards and payout, and tell its round.

    FILE may be a saved mail, or '-' for standard input. The exit status is 0 if the receipt holds,
    1 if it does not, and 2 if the file can't be read as a receipt, or needs a later release.

    \b
    Example:
      blackjack audit verify-receipt round-7.tlog-proof --log-key notary.pub
    """
    from blackjack.audit.cli.verify_receipt_output import receipt_lines  # Slow to import.
    from blackjack_contracts.receipts import NotProven, Unreadable, check_receipt
    from blackjack_contracts.receipts.receipt import RECEIPT_BYTES_MAX
    from blackjack_contracts.versions import UpgradeNeeded

    try:
        checked = check_receipt(file.read(RECEIPT_BYTES_MAX + 1), str(log_key))
    except Unreadable as error:
        raise CannotRun(f"The file is not a receipt, or is a damaged one: {error}.") from None
    except UpgradeNeeded as error:
        raise CannotRun(str(error)) from None
    except NotProven as error:
        click.echo(f"FAIL: {printable(str(error))}.")
        sys.exit(1)
    click.echo("\n".join(receipt_lines(checked)))
