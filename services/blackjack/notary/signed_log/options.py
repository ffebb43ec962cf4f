"""The flags that name a log's key and its witnesses' keys."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from blackjack.common.text import read_small_file

if TYPE_CHECKING:
    from blackjack_contracts.receipts.cosignatures import WitnessKey
    from blackjack_contracts.receipts.notes import VerifierKey

_Key = TypeVar("_Key")


def _read_key(text: str, parse: Callable[[str], _Key], advice: str) -> _Key:
    is_file = os.path.isfile(text)  # noqa: PTH113  (Path.is_file raises on a long name.)
    try:
        return parse(read_small_file(Path(text), "key") if is_file else text)
    except ValueError as error:
        cause = error if is_file or "+" in text else "there is no such file, and it is not a key"
        raise click.BadParameter(f"{cause}. {advice}") from None


def _log_key(_: click.Context, __: click.Parameter, text: str | None) -> "VerifierKey | None":
    if text is None:
        return None
    from blackjack_contracts.receipts.notes import VerifierKey  # Slow to import.

    return _read_key(text, VerifierKey.parse, "Give the key that 'notary keygen' printed.")


def _witness_keys(
    _: click.Context, __: click.Parameter, texts: tuple[str, ...]
) -> "tuple[WitnessKey, ...]":
    if not texts:
        return ()
    from blackjack_contracts.receipts.cosignatures import WitnessKey  # Slow to import.

    advice = "Give the verifier key that the witness's operator publishes."
    return tuple(_read_key(text, WitnessKey.parse, advice) for text in texts)


key_option = functools.partial(
    click.option,
    "--log-key",
    metavar="KEY",
    callback=_log_key,
    help="The log's verifier key, or a file that holds it.",
)
witness_key_option = functools.partial(
    click.option,
    "--witness-key",
    "witness_keys",
    metavar="KEY",
    multiple=True,
    callback=_witness_keys,
    help="The key of a witness that must have cosigned, or a file that holds it. May be repeated.",
)
