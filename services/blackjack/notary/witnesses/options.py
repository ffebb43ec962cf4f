"""The notary's flags for witnesses."""

import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from blackjack.common.cli.options import Callback
from blackjack.common.cli.settings import setting
from blackjack.common.cli.web_address import web_address
from blackjack.common.errors import CannotRun
from blackjack.notary.signed_log.options import witness_key_option

if TYPE_CHECKING:
    from blackjack_contracts.receipts.cosignatures import WitnessKey

WITNESSES_MAX = 15  # With the log's own, that makes the 16 signatures that every reader must take.


class WitnessAddress(NamedTuple):
    url: str
    key: "WitnessKey"


def witness_options(command: Callback) -> Callback:
    """Add --witness and --witness-key, and pass them on in pairs as `witnesses`."""

    @setting(
        "--witness",
        metavar="URL",
        multiple=True,
        callback=_checked_urls,
        help="Ask this witness to cosign each checkpoint. May be repeated. "
        "In the variable, put spaces between the URLs.",
    )
    @witness_key_option(
        envvar="BLACKJACK_WITNESS_KEY",
        show_envvar=True,
        help="Each witness's verifier key, or a file that holds it, in the order of --witness.",
    )
    @functools.wraps(command)
    def with_witnesses(
        *arguments: Any,
        witness: list[str],
        witness_keys: "tuple[WitnessKey, ...]",
        **rest: Any,
    ) -> None:
        if len(witness) != len(witness_keys):
            raise CannotRun("Give one --witness-key for each --witness, in the same order.")
        if len(witness) > WITNESSES_MAX:
            raise CannotRun(f"A log can have at most {WITNESSES_MAX} witnesses.")
        if len({key.name for key in witness_keys}) < len(witness_keys):
            raise CannotRun("Two --witness-key flags name the same witness. Give each one once.")
        pairs = zip(witness, witness_keys, strict=True)
        command(*arguments, witnesses=[WitnessAddress(*pair) for pair in pairs], **rest)

    return with_witnesses


def _checked_urls(_: click.Context, __: click.Parameter, urls: tuple[str, ...]) -> list[str]:
    addresses = list(filter(None, map(web_address, urls)))
    if len(addresses) < len(urls):
        raise click.BadParameter(
            "it must be an http:// or https:// URL, with no query or fragment."
        )
    return [address.removesuffix("/add-checkpoint") for address in addresses]
