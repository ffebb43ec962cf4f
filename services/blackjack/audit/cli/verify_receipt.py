"""blackjack audit verify-receipt"""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

import click

from blackjack.common.amounts import format_money
from blackjack.common.errors import CannotRun
from blackjack.common.wording import card_name, counted, listed, printable
from blackjack.notary.signed_log.options import key_option, witness_key_option
from blackjack.record.period import Period
from blackjack_contracts.fields import Mode
from blackjack_contracts.game.cards import Hand

if TYPE_CHECKING:
    from blackjack_contracts.receipts import CheckedReceipt
    from blackjack_contracts.receipts.cosignatures import WitnessKey
    from blackjack_contracts.receipts.entries import RoundEntry, Slip
    from blackjack_contracts.receipts.notes import VerifierKey


_OUTCOMES = {
    "blackjack": "blackjack",
    "win": "won",
    "push": "a tie",
    "lose": "lost",
    "surrender": "surrendered",
    "void": "given back",
}
_MOVERS = {"expiry": " (time ran out)", "chart": "", "player": "", "rule": ""}
_IF_NOT_COSIGNED = """\
The rest of the receipt holds. The witness may have been down when the receipt
was made, so ask for a new receipt for the same round. If that fails too, and
you have the witness's right key, you may have been shown a second log."""
CLOCKS_APART_MS = 60_000  # Two clocks that are kept in time differ by far less.


@click.command("verify-receipt", short_help="Check a receipt, using only public keys.")
@click.argument("file", type=click.File("rb"))
@key_option(required=True)
@witness_key_option()
def command(file: BinaryIO, log_key: "VerifierKey", witness_keys: "tuple[WitnessKey, ...]") -> None:
    """Check a receipt's signatures, seed, cards and payout, and describe its round.

    FILE may be a saved mail, or '-' for standard input. The exit status is 0 if the receipt holds,
    and 1 if it does not or if a required witness has not cosigned it. It is 2 if the file can't be
    read as a receipt, or needs a later release.

    \b
    Example:
      blackjack audit verify-receipt round-7.tlog-proof --log-key notary.pub
    """
    # Slow to import.
    from blackjack_contracts.receipts import NotCosigned, NotProven, Unreadable, check_receipt
    from blackjack_contracts.receipts.receipt import RECEIPT_BYTES_MAX
    from blackjack_contracts.versions import UpgradeNeeded

    try:
        text = file.read(RECEIPT_BYTES_MAX + 1)
        checked = check_receipt(text, str(log_key), map(str, witness_keys))
    except Unreadable as error:
        raise CannotRun(f"The file is not a receipt, or is a damaged one: {error}.") from None
    except UpgradeNeeded as error:
        raise CannotRun(str(error)) from None
    except NotCosigned as error:
        click.echo(f"FAIL: {error}.")
        click.echo(_IF_NOT_COSIGNED)
        sys.exit(1)
    except NotProven as error:
        click.echo(f"FAIL: {printable(str(error))}.")
        sys.exit(1)
    click.echo("\n".join(receipt_lines(checked)))


def receipt_lines(receipt: "CheckedReceipt") -> Iterator[str]:
    entry, slip = receipt.entry, receipt.slip
    ended = "was called off" if entry.outcome == "void" else "ended"
    yield f"Round {entry.round} at table {printable(entry.table)} ({entry.mode})"
    yield f"It {ended} on {Period().show(entry.time)} UTC."
    yield ""
    if receipt.hands:
        yield from (*_hands(receipt), *_silence(receipt.entry), "")
    yield from (*_money(slip), "")
    yield from _proof(receipt)


def _hands(receipt: "CheckedReceipt") -> Iterator[str]:
    for name, cards in receipt.hands.items():
        hand = Hand.of(name, cards)
        total = "blackjack" if hand.is_blackjack else f"{hand.total}{', bust' * hand.is_bust}"
        own = [each for each in receipt.entry.moves if each[0] in (name, name[0])]
        moves = ", ".join(move + _MOVERS[by] for _, move, by in own)
        title = "Dealer" if name == "dealer" else f"Hand {name}"
        yield f"  {title:8}{' '.join(map(card_name, cards))} = {total}{f'; {moves}' * bool(moves)}"


def _silence(entry: "RoundEntry") -> Iterator[str]:
    if any(by == "expiry" for _, _, by in entry.moves):
        yield "The house made each move marked “time ran out” for the player."
        if entry.rules and entry.rules.on_silence == "chart":
            yield "Once a turn expires, it finishes the round by the chart, and adds no money."
        else:
            yield "When a turn expires, it stands that hand."


def _money(slip: "Slip") -> Iterator[str]:
    player = printable(slip.player)
    if paid := slip.settlement:
        staked, payout = (format_money(each, paid.currency) for each in (paid.staked, paid.payout))
        net = format_money(paid.payout - paid.staked, paid.currency, signed=True)
        yield f"{player} staked {staked} and was paid {payout}: {net}"
        for line in paid.lines:
            stake, payout = (
                format_money(each, paid.currency) for each in (line.stake, line.payout)
            )
            outcome = _OUTCOMES[line.outcome]
            yield f"  {line.kind} of {stake} on hand {line.hand}: {outcome}, paid {payout}"
    else:
        yield f"{player} had no money in the round."
    for ref in (*(bet.id for bet in slip.bets if bet.cancelled), *slip.withdrawn):
        yield f"  taken back: {printable(ref)}"
    for each in slip.refusals:
        what = f"{each.type} {each.id} ({each.reason.replace('_', ' ')})"
        yield f"  refused: {printable(what)}"


def _proof(receipt: "CheckedReceipt") -> Iterator[str]:
    entry, (origin, size, _) = receipt.entry, receipt.checkpoint
    yield f"Signed by {origin}, as entry {receipt.index:,} of a log of {size:,}."
    yield from _witnesses(receipt)
    yield f"The house committed to its seed with {entry.commitment}."
    if entry.seed is None:
        yield "PASS, but for the cards: the seed was lost, so only the refund could be checked."
        return
    bet = next((each for each in receipt.slip.bets if not each.cancelled), None)
    if bet and entry.cards:
        yield _client_seed_line(printable(bet.client_seed), entry.mode)
    cards = [counted(len(entry.cards), "card")] if entry.cards else []
    payout = ["the payout"] if receipt.slip.settlement else []
    cosigned = [counted(len(receipt.cosignatures), "cosignature")] if receipt.cosignatures else []
    yield f"PASS: {listed(['the signature', *cosigned, 'the seed', *cards, *payout])} hold."


def _witnesses(receipt: "CheckedReceipt") -> Iterator[str]:
    from blackjack.audit.log_check.witnesses import cosigned_words, unchecked_words

    for words in cosigned_words(receipt.cosignatures):
        yield f"It was {words}, so the round was fixed by then."
    for witness, time in receipt.cosignatures:
        if time < receipt.entry.time - CLOCKS_APART_MS:
            yield (
                f"Note: {witness} cosigned the round before the time at which the house says it "
                "ended. One of their clocks is wrong, or the house gave a false time."
            )
    if receipt.unchecked_signatures:
        yield f"Note: {unchecked_words(receipt.unchecked_signatures)}."


def _client_seed_line(seed: str, mode: Mode) -> str:
    """Say what the receipt proves about the client seed.

    A live table mixes in other bettors' seeds too, and a receipt lacks those.
    """
    if seed and mode == "live":
        return f'Only an auditor can check that the player\'s seed, "{seed}", stirred the shuffle.'
    if seed:
        return f'The player\'s seed, "{seed}", stirred the shuffle.'
    if mode == "live":
        return "The player gave no seed. Only an auditor can tell if another bettor gave one."
    return "The player gave no seed, so the house alone shuffled."
