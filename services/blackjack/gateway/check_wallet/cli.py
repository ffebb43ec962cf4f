"""blackjack check-wallet"""

import sys
from pathlib import Path

import click

from blackjack.common.cli.options import currency_type, name_type
from blackjack.gateway.cli import wallet_options


@click.command(
    "check-wallet", short_help="Test your wallet with the calls that the gateway will make."
)
@wallet_options
@click.option("--player", type=name_type, required=True, help="A test account that is not in use.")
@click.option("--currency", type=currency_type, required=True, help="That account's currency.")
def command(wallet_url: str, wallet_secret_file: Path, player: str, currency: str) -> None:
    """Try a casino's test wallet with the gateway's calls, and say how to mend it.

    It moves the player's money, and a correct wallet ends with the balance that it began with.
    The ids of its transactions begin with 'check-' or 'close-check-'.

    The exit status is 1 if the wallet is wrong, and 2 if it could not be checked.

    \b
    Examples:
      blackjack check-wallet --player tester --currency EUR \\
        --wallet-url https://test.internal/blackjack --wallet-secret-file secret.txt
    """
    from blackjack.common.event_loop import run
    from blackjack.common.terminal.checks import CheckPrinter
    from blackjack.gateway.calls import Balance
    from blackjack.gateway.check_wallet.checks import examine
    from blackjack.gateway.wallet import read_secrets

    keys, report = read_secrets(wallet_secret_file), CheckPrinter(as_json=False)
    run(examine(wallet_url, keys, Balance(player=player, currency=currency), report.add))
    sys.exit(1 if report.has_failed else 0)
