"""The whole check of a receipt, from the signature down to the payout."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from blackjack_contracts.receipts.cosignatures import Cosignature, WitnessKey, witnessed
from blackjack_contracts.receipts.entries import RoundEntry, Slip, parsed
from blackjack_contracts.receipts.notes import Checkpoint, VerifierKey
from blackjack_contracts.receipts.receipt import receipt_in
from blackjack_contracts.receipts.replay import replayed_hands
from blackjack_contracts.receipts.text import NotProven, hash_from
from blackjack_contracts.receipts.tree import leaf_hash, root_from


@dataclass(frozen=True, slots=True)
class CheckedReceipt:
    checkpoint: Checkpoint
    index: int  # The entry's index in the log.
    entry: RoundEntry
    slip: Slip
    hands: dict[str, list[str]]  # Each hand's cards at the end, and the dealer's.
    cosignatures: tuple[Cosignature, ...] = ()  # One for each witness key that was given.
    # The names on the signature lines that no given key could check. They prove nothing.
    unchecked_signatures: tuple[str, ...] = field(default=(), compare=False)


def check_receipt(
    receipt: bytes | str, log_key: str, witness_keys: Iterable[bytes | str] | bytes | str = ()
) -> CheckedReceipt:
    """Return what the receipt proves, or raise NotProven.

    Each of `witness_keys` must have cosigned. If one has not, the error is a NotCosigned.
    A receipt from a later release raises UpgradeNeeded.
    A void round whose `entry.seed` is None proves its refund, but not its cards.
    """
    key = VerifierKey.parse(log_key)
    given = [witness_keys] if isinstance(witness_keys, bytes | str) else witness_keys
    witnesses = [WitnessKey.parse(each) for each in given]
    read = receipt_in(receipt, key.origin, *(each.name for each in witnesses))
    checkpoint = read.note.verified(key)
    if root_from(leaf_hash(read.entry), read.index, checkpoint.size, read.path) != checkpoint.root:
        raise NotProven("the round is not in the log that was signed")
    entry = parsed(RoundEntry, read.entry, "the entry")
    slips_root = root_from(leaf_hash(read.slip), read.slip_index, entry.slips, read.slip_path)
    if slips_root != hash_from(entry.slips_root, "the entry's slips_root"):
        raise NotProven("the slip is not one of the round's")
    slip = parsed(Slip, read.slip, "the slip")
    try:
        hands = replayed_hands(entry, slip)
    except NotProven as error:
        raise NotProven(f"the house signed a round that breaks the rules: {error}") from None
    cards = {hand.name: hand.cards for hand in hands if hand.cards}
    others = witnessed(read.note, key, witnesses)  # Last, so that it hides no fault of the house.
    return CheckedReceipt(checkpoint, read.index, entry, slip, cards, *others)
